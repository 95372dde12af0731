package server

import (
	"time"

	"github.com/spf13/pflag"

	"sluice.dev/sluice/internal/server/heap"
)

// Options configure the listeners and their shutdown.
type Options struct {
	// Listen is the address for reviews, and HealthListen that for probes and metrics.
	Listen, HealthListen string
	// Profile serves Go's profiles on HealthListen.
	Profile bool

	// MaxConnections and the other limits apply to each of the two listeners.
	MaxConnections, MaxHeaderBytes         int
	ReadTimeout, WriteTimeout, IdleTimeout time.Duration

	// ShutdownDelay is how long the server goes on accepting connections after it
	// has turned unready. DrainTimeout then bounds the wait for those that are open.
	ShutdownDelay, DrainTimeout time.Duration

	// HeapHeadroom is passed to [heap.KeepHeadroom].
	HeapHeadroom uint64
	// HandshakeFailed, if set, is called for each TLS handshake that fails.
	HandshakeFailed func()
}

// AddFlags declares the flags of the options.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.Listen, "listen", ":9443", "Address that reviews are served on, over HTTPS.")
	flags.StringVar(&o.HealthListen, "health-listen", ":8000", "Address that /healthz, /readyz and /metrics are served on, over HTTP.")
	flags.BoolVar(&o.Profile, "profile", false, "Serve Go's profiles at /debug/pprof on --health-listen, to anyone who can reach it.")
	flags.DurationVar(&o.ReadTimeout, "read-timeout", 10*time.Second, "Maximum time that a client may take to send a request.")
	flags.DurationVar(&o.WriteTimeout, "write-timeout", 35*time.Second, "Maximum time from receiving a request until its answer has been sent. Keep it above --max-review-time.")
	flags.IntVar(&o.MaxConnections, "max-connections", 1500, "Maximum number of open connections on each port. Further ones wait. Keep it above --max-concurrent-reviews.")
	flags.IntVar(&o.MaxHeaderBytes, "max-header-bytes", 8<<10, "Maximum size of the headers of a request.")
	flags.DurationVar(&o.IdleTimeout, "idle-timeout", 2*time.Minute,
		"How long an unused connection stays open. Keep it above the API server's 90s: a review that meets a closing connection is not sent again.")
	flags.DurationVar(&o.ShutdownDelay, "shutdown-delay", 5*time.Second,
		"How long to go on serving after SIGTERM, so that the Service can stop sending reviews here. With --webhook-url or --policy-dir the default is 0.")
	flags.DurationVar(&o.DrainTimeout, "drain-timeout", 30*time.Second, "Maximum wait at shutdown for the requests in progress.")
	flags.Uint64Var(&o.HeapHeadroom, "heap-headroom-bytes", heap.DefaultHeadroom, "Bytes of garbage that may build up between collections under load. A larger value uses less CPU and more memory. GOGC overrides it.")
}
