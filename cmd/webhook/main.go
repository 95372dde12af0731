// Command sluice-webhook is Sluice's server: the admission webhook, the
// background controller and the status aggregator, in one process.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	_ "time/tzdata" // CEL names time zones, and the image has no files of them

	"github.com/go-logr/logr"
	"github.com/spf13/pflag"
	"k8s.io/klog/v2"

	"sluice.dev/sluice/internal/version"
)

func main() {
	o, err := parseFlags(os.Args[1:])
	if errors.Is(err, pflag.ErrHelp) {
		return
	}
	var log logr.Logger
	if err == nil {
		log, err = newLogger(os.Stderr, o.log)
	}
	if err != nil {
		fmt.Fprintf(os.Stderr, "sluice-webhook: %v\nSee sluice-webhook --help.\n", err)
		os.Exit(2)
	}
	if o.version {
		fmt.Println("sluice-webhook", version.String())
		return
	}
	klog.SetLoggerWithOptions(log, klog.ContextualLogger(true))

	o.memoryLimit.Apply(log)

	ctx, stop := signal.NotifyContext(logr.NewContext(context.Background(), log), syscall.SIGTERM, os.Interrupt)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	if err := o.mode()(ctx, o); err != nil {
		log.Error(err, "Stopped")
		os.Exit(1)
	}
	log.Info("Stopped")
}

// mode returns the function that serves as the flags ask.
func (o *options) mode() func(context.Context, *options) error {
	switch {
	case o.standalone.Dir != "":
		return runStandalone
	case o.shadow.enabled:
		return runShadow
	default:
		return runEnforcing
	}
}
