package certs

import (
	"context"
	"fmt"
	"net"

	"github.com/go-logr/logr"
	certutil "k8s.io/client-go/util/cert"
)

// serveSelfSigned gives a Manager with neither files nor a cluster a certificate
// for loopback. No client can verify it, so it is only for trying things out.
func (m *Manager) serveSelfSigned() error {
	cert, key, err := certutil.GenerateSelfSignedCertKey("localhost", []net.IP{net.IPv4(127, 0, 0, 1), net.IPv6loopback}, nil)
	if err != nil {
		return fmt.Errorf("make a self-signed certificate: %w", err)
	}
	m.source = func(ctx context.Context) {
		logr.FromContextOrDiscard(ctx).Info("Serving a self-signed certificate that no client can verify; set --tls-cert-file and --tls-key-file")
	}
	return m.publish(context.Background(), cert, key, nil, false)
}
