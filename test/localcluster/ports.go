package localcluster

import (
	"fmt"
	"math/rand/v2"
	"net"
	"sync/atomic"
)

// A webhook's ports are unbound before it starts, and between two starts. So they lie
// below the range from which the kernel gives ports to other sockets.
const (
	firstPort = 12000
	portCount = 20000
)

var (
	// portOffset keeps apart the ports of processes that run side by side.
	portOffset = rand.Int64N(portCount)
	portsTried atomic.Int64
)

// freeAddress returns a loopback address that is free, and that it has not returned before.
func freeAddress() (string, error) {
	for {
		tried := portsTried.Add(1)
		address := fmt.Sprint("127.0.0.1:", firstPort+(portOffset+tried)%portCount)
		listener, err := net.Listen("tcp", address)
		if err == nil {
			return address, listener.Close()
		}
		if tried >= portCount {
			return "", fmt.Errorf("no port is free: %w", err)
		}
	}
}
