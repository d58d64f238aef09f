package wire

import (
	"crypto/tls"
	"reflect"

	"loadcell/internal/prefetch"
)

// fetchAhead asks for what the next exchanges of a round will need. That memory
// has left the processor's caches since their last chunks, and comes back while
// a socket is read. An address is in memory that was asked for a turn earlier.
func fetchAhead(next []*exchange) {
	if len(next) > 2 {
		prefetch.Value(next[2])
	}
	if len(next) > 1 {
		prefetch.Value(next[1].sock)
		prefetch.Value(next[1].stream)
	}
	if len(next) == 0 {
		return
	}
	sock, s := next[0].sock, next[0].stream
	prefetch.Slice(s.repeat.around)
	prefetch.Slice(s.reply.GapsUS[max(len(s.reply.GapsUS)-1, 0):])
	if sock.tls != nil {
		prefetch.Value(sock.tls)
		prefetch.Slice(sock.memory.landing)
		for _, part := range sock.decrypter {
			prefetch.Slice(part)
		}
	}
}

// decrypterOf returns where a session keeps the state of its decryption. Only
// speed depends on finding it.
func decrypterOf(session *tls.Conn) (parts [2][]byte) {
	if in := reflect.ValueOf(session).Elem().FieldByName("in"); in.Kind() == reflect.Struct {
		copy(parts[:], prefetch.Reachable(in.FieldByName("cipher"), len(parts)))
	}
	return parts
}
