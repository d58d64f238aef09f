package wire

import "unsafe"

const cacheLineBytes = 64

// prefetch reads what the exchanges' next chunks will need, and returns a sum
// that means nothing. That memory has left the processor's caches since their last
// chunks, and in a tight loop the misses overlap, which saves a tenth of a token's cost.
func prefetch(batch []*exchange) (sum byte) {
	for _, x := range batch {
		sum += touch(x)
	}
	for _, x := range batch {
		sum += touch(x.sock) + touch(x.stream)
	}
	for _, x := range batch {
		sum += touchBytes(x.stream.repeat.around)
		if x.sock.tls != nil {
			sum += touch(x.sock.tls) + touch(x.sock.memory)
		}
		if gaps := x.stream.reply.GapsUS; len(gaps) > 0 {
			sum += byte(gaps[len(gaps)-1])
		}
	}
	return sum
}

// touch may be given only what the caller's lock guards.
func touch[T any](value *T) byte {
	return touchBytes(unsafe.Slice((*byte)(unsafe.Pointer(value)), unsafe.Sizeof(*value)))
}

func touchBytes(bytes []byte) (sum byte) {
	for i := 0; i < len(bytes); i += cacheLineBytes {
		sum += bytes[i]
	}
	if len(bytes) > 0 {
		sum += bytes[len(bytes)-1]
	}
	return sum
}
