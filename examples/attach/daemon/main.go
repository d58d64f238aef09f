// Daemon is a small agent host for the attach example. It keeps conversations
// with an OpenAI chat upstream, and lets clients attach to a reply in mid-stream.
//
// With -restore, a late joiner gets the output so far, and output over 64 KiB
// goes to disk. Without it, a late joiner gets only what follows.
package main

import (
	"flag"
	"log"
	"net"
	"net/http"
	"os"
	"time"
)

func main() {
	d := &daemon{conversations: map[string]*conversation{}}
	port := flag.String("port", "8080", "port to listen on, on 127.0.0.1")
	flag.StringVar(&d.upstream, "upstream", "", "base `URL` of an OpenAI chat server")
	flag.StringVar(&d.spillDir, "spill", "", "`directory` for spill files")
	flag.BoolVar(&d.restores, "restore", false, "give late joiners the output so far")
	flag.BoolVar(&d.dropsByte, "drop-byte", os.Getenv("ATTACH_DROP_BYTE") == "1",
		"lose one byte of the kept text, to see a gate fail; also set by ATTACH_DROP_BYTE=1")
	flag.Parse()
	if d.upstream == "" || d.spillDir == "" {
		log.Fatal("give -upstream and -spill")
	}
	server := http.Server{Addr: net.JoinHostPort("127.0.0.1", *port), Handler: d.routes(), ReadHeaderTimeout: time.Minute}
	log.Fatal(server.ListenAndServe())
}
