package wire

import (
	"net"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// Two tokens are written back to back, again and again, to a client that reads a moment later.
func TestAcknowledgementsAreSparedOnlyWhereTheServerDoesNotWaitForThem(t *testing.T) {
	for _, noDelay := range []bool{true, false} {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		defer listener.Close()
		sock, err := dial(t.Context(), listener.Addr().String(), nil)
		if err != nil {
			t.Fatal(err)
		}
		defer sock.close()
		server, err := listener.Accept()
		if err != nil || server.(*net.TCPConn).SetNoDelay(noDelay) != nil {
			t.Fatal(err)
		}
		defer server.Close()

		var acks ackThrift
		var reader receiver
		x := &exchange{sock: sock, stream: &stream{}}
		for range 100 {
			for range 2 {
				if _, err := server.Write([]byte("data: token\n\n")); err != nil {
					t.Fatal(err)
				}
			}
			time.Sleep(time.Millisecond)
			acks.beforeRead(x, fewestStreamsToSpare)
			if _, _, err := reader.receive(sock.fd); err != nil {
				t.Fatal(err)
			}
			acks.afterRead(x)
		}
		if acks.safe != noDelay {
			t.Errorf("with TCP_NODELAY %v, sparing is taken to be safe: %v", noDelay, acks.safe)
		}
	}
}

func TestFullSegmentsAndAClosingServerProveNothing(t *testing.T) {
	before := &unix.TCPInfo{}
	for name, after := range map[string]unix.TCPInfo{
		"full segments": {State: unix.BPF_TCP_ESTABLISHED, Data_segs_in: 2, Bytes_received: 1600},
		"closing":       {State: unix.BPF_TCP_CLOSE_WAIT, Data_segs_in: 2, Bytes_received: 300},
		"acknowledged":  {State: unix.BPF_TCP_ESTABLISHED, Data_segs_in: 2, Bytes_received: 300, Segs_out: 1},
	} {
		if sentUnacknowledged(before, &after) {
			t.Errorf("%s was taken for proof", name)
		}
	}
}
