package server

import (
	"bufio"
	"errors"
	"io"
	"net"
	"net/http"
	"testing"
	"testing/synctest"

	"github.com/go-logr/logr"
)

// pipeListener accepts the connections that are sent to it.
type pipeListener chan net.Conn

func (l pipeListener) Accept() (net.Conn, error) {
	if conn, open := <-l; open {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (l pipeListener) Close() error { close(l); return nil }
func (pipeListener) Addr() net.Addr { return &net.TCPAddr{} }

func TestConnectionsAreLimited(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		listener, release, answered := make(pipeListener, 1), make(chan struct{}), make(chan string, 10)
		server := &http.Server{Handler: http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/held" {
				<-release
			}
		})}
		limitConnections(server, 2, logr.Discard())
		go func() { _ = server.Serve(listener) }()
		defer func() { _ = server.Close() }()

		// expect compares what has been answered since the last call.
		expect := func(want string) {
			t.Helper()
			synctest.Wait()
			var got string
			for len(answered) > 0 {
				got += <-answered
			}
			if got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		}
		get := func(path, want string) {
			t.Helper()
			client, served := net.Pipe()
			listener <- served
			go func() {
				_, err := io.WriteString(client, "GET "+path+" HTTP/1.1\r\nHost: sluice\r\n\r\n")
				response, readErr := http.ReadResponse(bufio.NewReader(client), nil)
				if err := errors.Join(err, readErr); err != nil {
					answered <- err.Error()
					return
				}
				_ = response.Body.Close()
				answered <- map[bool]string{false: "kept ", true: "closed "}[response.Close]
			}()
			expect(want)
		}

		get("/", "kept ")
		get("/held", "")
		get("/held", "") // takes the place of the idle one
		get("/", "")     // waits
		release <- struct{}{}
		expect("closed closed ")
		release <- struct{}{}
		expect("closed ")
		get("/", "kept ")
	})
}
