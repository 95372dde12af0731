package certs

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/util/wait"
)

// publishFunc offers a PEM certificate, key and CA bundle for use, unless they are
// broken. external says that Sluice did not issue them.
type publishFunc func(ctx context.Context, cert, key, bundle []byte, external bool) error

// fileSource polls files, which works however they are replaced: in place, by
// rename, or by the kubelet's swap of symbolic links.
type fileSource struct {
	options Options
	publish publishFunc
}

func (f *fileSource) run(ctx context.Context) {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		if err := f.load(ctx); err != nil {
			logr.FromContextOrDiscard(ctx).Error(err, "Cannot reload the certificate; keeping the last good one")
		}
	}, f.options.CheckInterval)
}

func (f *fileSource) load(ctx context.Context) error {
	cert, certErr := readFile("--tls-cert-file", f.options.CertFile)
	key, keyErr := readFile("--tls-key-file", f.options.KeyFile)
	bundle, bundleErr := readFile("--tls-ca-file", f.options.CAFile)
	if err := errors.Join(certErr, keyErr, bundleErr); err != nil {
		return err
	}
	if err := f.publish(ctx, cert, key, bundle, true); err != nil {
		return fmt.Errorf("certificate %q, key %q, CA %q: %w", f.options.CertFile, f.options.KeyFile, f.options.CAFile, err)
	}
	return nil
}

func readFile(flag, path string) ([]byte, error) {
	if path == "" {
		return nil, nil
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", flag, err)
	}
	if len(data) == 0 {
		return nil, fmt.Errorf("%s: %s is empty", flag, path)
	}
	return data, nil
}
