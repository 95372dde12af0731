package server

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// reclosable may be closed twice, as a real listener may.
type reclosable struct {
	pipeListener
	close func() error
}

func (l reclosable) Close() error { return l.close() }

func TestShutdownAnswersOnEveryOpenConnection(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		listener := make(pipeListener)
		ctx, stop := context.WithCancel(t.Context())
		served := make(chan error, 1)
		go func() {
			served <- serve(ctx, reclosable{listener, sync.OnceValue(listener.Close)}, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}),
				reviewQuietPeriod, Options{MaxConnections: 10, DrainTimeout: time.Minute})
		}()
		dial := func() net.Conn {
			client, server := net.Pipe()
			listener <- server
			return client
		}
		ask := func(name string, conn net.Conn, wantClose bool) {
			t.Helper()
			_, err := io.WriteString(conn, "POST / HTTP/1.1\r\nHost: sluice\r\n\r\n")
			response, readErr := http.ReadResponse(bufio.NewReader(conn), nil)
			if err := errors.Join(err, readErr); err != nil {
				t.Fatalf("the %s connection: %v", name, err)
			}
			if _ = response.Body.Close(); response.Close != wantClose {
				t.Errorf("the %s connection closes: %t", name, response.Close)
			}
		}
		pooled, forgotten, spare, neverUsed := dial(), dial(), dial(), dial()
		ask("pooled", pooled, false)
		ask("forgotten", forgotten, false)

		stop()
		time.Sleep(time.Second) // A busy API server may pause this long between two bursts.
		ask("pooled", pooled, true)
		time.Sleep(unusedGrace / 2)
		ask("spare", spare, true)

		if err := <-served; err != nil {
			t.Error(err)
		}
		for _, conn := range []net.Conn{forgotten, neverUsed} {
			if _, err := conn.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
				t.Errorf("an abandoned connection gave %v, want EOF", err)
			}
		}
	})
}
