package certs

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/spf13/pflag"
)

func defaults() Options {
	var options Options
	options.AddFlags(pflag.NewFlagSet("", pflag.ContinueOnError))
	return options
}

func TestFilesAreReloaded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir, options := t.TempDir(), defaults()
		options.CertFile, options.KeyFile, options.CAFile = filepath.Join(dir, "tls.crt"), filepath.Join(dir, "tls.key"), filepath.Join(dir, "ca.crt")
		write := func(ring keyring, names ...string) []byte {
			data, err := ring.encode()
			if err != nil {
				t.Fatal(err)
			}
			for _, name := range names {
				if err := os.WriteFile(filepath.Join(dir, name), data[name], 0o600); err != nil {
					t.Fatal(err)
				}
			}
			return data[caCertKey]
		}
		first, second := take(t, keyring{}, bootstrap, hosts, 0), take(t, keyring{}, bootstrap, hosts, day)
		firstBundle := write(first, "tls.crt", "tls.key", "ca.crt")
		m, err := New(nil, options)
		if err != nil {
			t.Fatal(err)
		}
		changed := m.Subscribe()
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		go func() { _ = m.Run(ctx) }()
		expect := func(ring keyring, bundle []byte, signals int) {
			t.Helper()
			time.Sleep(options.CheckInterval + time.Second)
			got, err := m.GetCertificate(nil)
			if err != nil || !got.Leaf.Equal(ring.serving.cert) || !bytes.Equal(m.Bundle(), bundle) || len(changed) != signals {
				t.Fatalf("wrong certificate or bundle, with %d signals and error %v", len(changed), err)
			}
		}
		expect(first, firstBundle, 0)
		write(second, "tls.crt")
		expect(first, firstBundle, 0)
		expect(second, write(second, "tls.key", "ca.crt"), 1)
	})
}

func TestBadOptions(t *testing.T) {
	missing := filepath.Join(t.TempDir(), "missing")
	for want, change := range map[string]func(*Options){
		"must be given together":            func(o *Options) { o.CertFile = missing },
		"--tls-ca-file needs":               func(o *Options) { o.CAFile = missing },
		"--tls-key-file: open " + missing:   func(o *Options) { o.CertFile, o.KeyFile = missing, missing },
		"--client-ca-file: open " + missing: func(o *Options) { o.ClientCAFile = missing },
		"--client-allowed-names needs":      func(o *Options) { o.ClientNames = []string{"a"} },
		"has an empty name":                 func(o *Options) { o.ClientCAFile, o.ClientNames = missing, []string{"a", ""} },
		"exclude each other":                func(o *Options) { o.CertFile, o.KeyFile, o.ExternalSecret = missing, missing, true },
		"--tls-ca-validity":                 func(o *Options) { o.CAValidity = time.Minute },
		"--webhook-url":                     func(o *Options) { o.WebhookURL = "no-host" },
	} {
		options := defaults()
		change(&options)
		if _, err := New(nil, options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
