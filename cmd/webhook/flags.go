package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/validation"

	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/internal/cluster/replica"
	"sluice.dev/sluice/internal/policy/filter"
	"sluice.dev/sluice/internal/policy/globalcontext"
	"sluice.dev/sluice/internal/results/events"
	"sluice.dev/sluice/internal/results/metrics"
	"sluice.dev/sluice/internal/results/report"
	"sluice.dev/sluice/internal/results/scan"
	"sluice.dev/sluice/internal/server"
	"sluice.dev/sluice/internal/server/certs"
	"sluice.dev/sluice/internal/server/heap"
	"sluice.dev/sluice/internal/server/readiness"
	"sluice.dev/sluice/internal/server/standalone"
	"sluice.dev/sluice/internal/server/webhookconfig"
	"sluice.dev/sluice/internal/work/hint"
	"sluice.dev/sluice/pkg/admission"
	"sluice.dev/sluice/pkg/background"
	"sluice.dev/sluice/pkg/engine"
	"sluice.dev/sluice/pkg/status"
	"sluice.dev/sluice/pkg/updaterequest"
)

// options hold every flag.
type options struct {
	version            bool
	namespace          string
	kyvernoNames       bool
	exceptionNamespace string
	hintQueueSize      int
	memoryLimit        heap.Limit

	log     logOptions
	connect server.ConnectOptions
	server  server.Options
	shadow  shadowOptions

	admission  admission.Options
	background background.Options
	certs      certs.Options
	cluster    cluster.Options
	dispatch   updaterequest.Options
	engine     engine.Options
	events     events.Options
	filter     filter.Options
	globals    globalcontext.Options
	metrics    metrics.Options
	readiness  readiness.Options
	replica    replica.Options
	reports    report.Options
	scan       scan.Options
	standalone standalone.Options
	status     status.Options
	webhooks   webhookconfig.Options
}

func (o *options) flagSet() *pflag.FlagSet {
	flags := pflag.NewFlagSet("sluice-webhook", pflag.ContinueOnError)
	flags.BoolVar(&o.version, "version", false, "Print the version and exit.")
	flags.StringVar(&o.namespace, "namespace", cmp.Or(os.Getenv("POD_NAMESPACE"), "sluice"),
		"Namespace that Sluice is installed in. POD_NAMESPACE sets the default.")
	flags.BoolVar(&o.kyvernoNames, "kyverno-names", false, "Name webhooks, Event components, reports and metrics as Kyverno does, for tools that match on them.")
	flags.StringVar(&o.exceptionNamespace, "exception-namespace", "", "Namespace whose PolicyExceptions are honoured: * for all, empty for none.")

	flags.Var(&o.memoryLimit, "memory-limit", "Memory that the process should stay within, such as 256Mi. With 0 it is the limit of its cgroup. GOMEMLIMIT overrides it.")
	flags.IntVar(&o.hintQueueSize, "repair-hint-queue-size", hint.DefaultQueueSize, "Most changed objects waiting to be passed to the leader. More are left to the periodic pass.")
	o.log.addFlags(flags)
	o.connect.AddFlags(flags)
	o.server.AddFlags(flags)
	o.shadow.addFlags(flags)
	o.standalone.AddFlags(flags)
	o.certs.AddFlags(flags)
	o.cluster.AddFlags(flags)
	o.events.AddFlags(flags)
	o.filter.AddFlags(flags)
	o.globals.AddFlags(flags)
	o.metrics.AddFlags(flags)
	o.readiness.AddFlags(flags)
	o.replica.AddFlags(flags)
	o.reports.AddFlags(flags)
	o.scan.AddFlags(flags)
	o.webhooks.AddFlags(flags)
	addAdmissionFlags(flags, &o.admission)
	addBackgroundFlags(flags, &o.background)
	addDispatchFlags(flags, &o.dispatch)
	addEngineFlags(flags, &o.engine)
	addStatusFlags(flags, &o.status)
	return flags
}

func parseFlags(args []string) (*options, error) {
	o := &options{}
	flags := o.flagSet()
	flags.Usage = func() { fmt.Printf("Usage: sluice-webhook [flags]\n\n%s", flags.FlagUsagesWrapped(120)) }
	if err := flags.Parse(args); err != nil {
		return nil, err
	}
	if flags.NArg() > 0 {
		return nil, fmt.Errorf("unexpected argument %q", flags.Arg(0))
	}
	if err := refuseNegative(flags); err != nil {
		return nil, err
	}
	if o.server.MaxConnections == 0 {
		return nil, errors.New("--max-connections must be positive")
	}
	if o.engine.MaxExpressionBytes > engine.DefaultMaxExpressionBytes || o.engine.MaxExpressionDepth > engine.DefaultMaxExpressionDepth {
		return nil, errors.New("--max-expression-bytes and --max-expression-depth cannot be raised above their defaults")
	}
	if problems := validation.IsDNS1123Label(o.namespace); len(problems) > 0 {
		return nil, fmt.Errorf("--namespace %q: %s", o.namespace, strings.Join(problems, "; "))
	}
	if problems := validation.IsDNS1123Label(o.exceptionNamespace); len(problems) > 0 && o.exceptionNamespace != "" && o.exceptionNamespace != "*" {
		return nil, fmt.Errorf("--exception-namespace must be one namespace, * or empty, not %q", o.exceptionNamespace)
	}
	if err := o.checkStandalone(flags); err != nil {
		return nil, err
	}
	if o.webhooks.URL != "" && !flags.Changed("shutdown-delay") {
		o.server.ShutdownDelay = 0 // there is no Service to wait for
	}

	o.certs.Namespace, o.certs.Service, o.certs.WebhookURL = o.namespace, o.webhooks.Service, o.webhooks.URL
	o.certs.Validating, o.certs.Mutating = o.webhooks.Names()
	o.background.Namespace, o.dispatch.Namespace = o.namespace, o.namespace
	o.admission.ExceptionNamespace = o.exceptionNamespace
	o.events.KyvernoNames = o.kyvernoNames
	o.metrics.KyvernoNames = o.kyvernoNames
	o.replica.Namespace, o.replica.Listen = o.namespace, o.server.Listen
	o.reports.KyvernoNames = o.kyvernoNames
	o.webhooks.Namespace, o.webhooks.KyvernoNames = o.namespace, o.kyvernoNames
	return o, nil
}

// refuseNegative checks all limits and intervals, none of which can be negative.
func refuseNegative(flags *pflag.FlagSet) (err error) {
	flags.Visit(func(flag *pflag.Flag) {
		switch text := flag.Value.String(); {
		case strings.HasPrefix(flag.Value.Type(), "string"):
		case strings.HasPrefix(text, "-"):
			err = fmt.Errorf("--%s must not be negative", flag.Name)
		case text == "NaN":
			err = fmt.Errorf("--%s must be a number", flag.Name)
		}
	})
	return err
}
