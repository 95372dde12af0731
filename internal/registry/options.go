package registry

import (
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"time"

	"github.com/spf13/pflag"

	"sluice.dev/sluice/internal/registry/login"
)

const (
	// defaultCacheTTL is how long a signature still counts after it has been deleted.
	defaultCacheTTL = time.Hour
	// defaultCacheBytes holds the signatures of some ten thousand images.
	defaultCacheBytes = 32 << 20
)

// Options configure a Client. The zero value logs in nowhere, caches nothing, and
// reaches no local address.
type Options struct {
	Login login.Options
	// Listed reports whether a URL may be local or plain HTTP. If it is nil, none may.
	Listed func(*url.URL) bool
	// AllowInsecure falls back on plain HTTP for every policy, where Listed permits it.
	AllowInsecure bool
	// TUFMirror and the root.json in TUFRootFile replace the public Sigstore.
	TUFMirror, TUFRootFile string
	CacheTTL               time.Duration
	CacheBytes             int
}

// AddFlags declares the server's flags, and sets their defaults.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	flags.StringSliceVar(&o.Login.Secrets, "registry-secrets", nil, "Pull Secrets that every cluster-wide policy may use, each as a name in Sluice's namespace or as namespace/name.")
	flags.StringSliceVar(&o.Login.Providers, "registry-logins", []string{login.Docker}, "Logins that every cluster-wide policy may use: default (the Docker configuration), amazon, azure, github and google.")
	flags.BoolVar(&o.AllowInsecure, "registry-allow-insecure", false, "Fall back on plain HTTP for the registries in --http-allowed-hosts, even if a policy does not ask for it.")
	o.AddTUFFlags(flags)
	flags.DurationVar(&o.CacheTTL, "image-cache-ttl", defaultCacheTTL, "How long the verified signatures and the metadata of a digest are kept. With 0, none are.")
	flags.IntVar(&o.CacheBytes, "image-cache-bytes", defaultCacheBytes, "Maximum size of the signatures, attestations and metadata that are kept.")
}

// AddTUFFlags declares the flags for a private Sigstore, which the command line has too.
func (o *Options) AddTUFFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.TUFMirror, "tuf-mirror", "", "URL of the TUF repository that Sigstore's trusted root comes from. With none, it is the public one.")
	flags.StringVar(&o.TUFRootFile, "tuf-root-file", "", "File with the first root.json of a private --tuf-mirror.")
}

// CommandLineOptions are for a process that acts for its own user: it reaches any
// address, and logs in with the Docker configuration.
func CommandLineOptions() Options {
	return Options{
		Login:      login.Options{Providers: []string{login.Docker}, SingleUser: true},
		Listed:     func(*url.URL) bool { return true },
		CacheTTL:   defaultCacheTTL,
		CacheBytes: defaultCacheBytes,
	}
}

// readTUFRoot checks the flags for TUF, and returns the text of the first root.
func (o *Options) readTUFRoot() (string, error) {
	if o.TUFMirror != "" {
		mirror, err := url.Parse(o.TUFMirror)
		if err != nil || mirror.Host == "" || (mirror.Scheme != "https" && mirror.Scheme != "http") {
			return "", fmt.Errorf("--tuf-mirror must be a URL that starts with https://, not %q", o.TUFMirror)
		}
		if err := checkURL(mirror); err != nil && !o.Listed(mirror) {
			return "", fmt.Errorf("--tuf-mirror: %w", err)
		}
	}
	if o.TUFRootFile == "" {
		return "", nil
	}
	root, err := os.ReadFile(o.TUFRootFile)
	if err != nil {
		return "", fmt.Errorf("--tuf-root-file: %w", err)
	}
	if !json.Valid(root) {
		return "", fmt.Errorf("--tuf-root-file: %s is not JSON", o.TUFRootFile)
	}
	return string(root), nil
}
