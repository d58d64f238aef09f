package wire

import (
	"encoding/binary"
	"sort"
	"testing"

	"pgregory.net/rapid"
)

func TestRecordsAreCountedWhereTheyEndHoweverTheyAreCut(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var stream []byte
		var ends []int
		for _, length := range rapid.SliceOf(rapid.IntRange(0, 300)).Draw(t, "lengths") {
			stream = append(binary.BigEndian.AppendUint16(append(stream, 23, 3, 3), uint16(length)), make([]byte, length)...)
			ends = append(ends, len(stream))
		}
		var f framing
		for at, counted := 0, 0; at < len(stream); {
			n := rapid.IntRange(1, len(stream)-at).Draw(t, "piece")
			counted, at = counted+f.ended(stream[at:at+n]), at+n
			if want := sort.SearchInts(ends, at+1); counted != want {
				t.Fatalf("%d records after %d bytes, want %d", counted, at, want)
			}
		}
	})
}

// A release of Go that moves this state would make TLS dearer, and nothing else would tell.
func TestASessionsDecrypterIsFound(t *testing.T) {
	transport := route{Kernel, true}.serve(t, serveStream).transport.(*kernelTransport)
	sock, err := dial(t.Context(), transport.address, transport.tls)
	must(t, err)
	defer sock.close()
	if outer, inner := len(sock.decrypter[0]), len(sock.decrypter[1]); outer == 0 || inner == 0 || outer+inner > 2<<10 {
		t.Errorf("found parts of %d and %d bytes", outer, inner)
	}
}
