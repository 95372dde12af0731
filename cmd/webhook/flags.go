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
	"sluice.dev/sluice/internal/registry"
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
	helpAll            bool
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
	registry   registry.Options
	replica    replica.Options
	reports    report.Options
	scan       scan.Options
	standalone standalone.Options
	status     status.Options
	webhooks   webhookconfig.Options
}

// flagSet declares every flag. A new one must also be listed in flagGroups.
func (o *options) flagSet() *pflag.FlagSet {
	flags := pflag.NewFlagSet("sluice-webhook", pflag.ContinueOnError)
	flags.BoolVar(&o.helpAll, "help-all", false, "Print every flag, including those for limits and tuning, and exit.")
	flags.BoolVar(&o.version, "version", false, "Print the version and exit.")
	flags.StringVar(&o.namespace, "namespace", cmp.Or(os.Getenv("POD_NAMESPACE"), "sluice"),
		"Namespace that Sluice is installed in. POD_NAMESPACE sets the default.")
	flags.BoolVar(&o.kyvernoNames, "kyverno-names", false, "Name webhooks, Event components, reports and metrics as Kyverno does, for tools that match on them.")
	flags.StringVar(&o.exceptionNamespace, "exception-namespace", "", "Namespace whose PolicyExceptions are honoured: * for all, empty for none.")

	flags.Var(&o.memoryLimit, "memory-limit", "Memory that the process should stay within, such as 256Mi. With 0, its cgroup's limit is used. GOMEMLIMIT overrides it.")
	flags.IntVar(&o.hintQueueSize, "repair-hint-queue-size", hint.DefaultQueueSize, "Maximum number of changed objects waiting to be reported to the leader for repair. The periodic pass repairs the rest.")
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
	o.registry.AddFlags(flags)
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

// parseFlags returns checked options. It returns pflag.ErrHelp if it has printed the help.
func parseFlags(args []string) (*options, error) {
	o := &options{}
	flags := o.flagSet()
	flags.Usage = func() { fmt.Print(helpText(flags, o.helpAll)) }
	if err := flags.Parse(args); err != nil {
		return nil, err
	}
	if o.helpAll {
		flags.Usage()
		return nil, pflag.ErrHelp
	}
	if err := o.check(flags); err != nil {
		return nil, err
	}
	if err := o.checkStandalone(flags); err != nil {
		return nil, err
	}
	if o.webhooks.URL != "" && !flags.Changed("shutdown-delay") {
		o.server.ShutdownDelay = 0 // There is no Service to wait for.
	}
	o.copyShared()
	return o, nil
}

// check refuses the bad values that no part checks for itself.
func (o *options) check(flags *pflag.FlagSet) error {
	if flags.NArg() > 0 {
		return fmt.Errorf("unexpected argument %q", flags.Arg(0))
	}
	if err := refuseNegative(flags); err != nil {
		return err
	}
	if o.server.MaxConnections == 0 {
		return errors.New("--max-connections must be positive")
	}
	if o.engine.MaxExpressionBytes > engine.DefaultMaxExpressionBytes || o.engine.MaxExpressionDepth > engine.DefaultMaxExpressionDepth {
		return errors.New("--max-expression-bytes and --max-expression-depth cannot be raised above their defaults")
	}
	if problems := validation.IsDNS1123Label(o.namespace); len(problems) > 0 {
		return fmt.Errorf("--namespace %q: %s", o.namespace, strings.Join(problems, "; "))
	}
	if o.exceptionNamespace != "" && o.exceptionNamespace != "*" && len(validation.IsDNS1123Label(o.exceptionNamespace)) > 0 {
		return fmt.Errorf("--exception-namespace must be one namespace, * or empty, not %q", o.exceptionNamespace)
	}
	return nil
}

// copyShared gives each part the flags that it shares with others.
func (o *options) copyShared() {
	o.background.Namespace = o.namespace
	o.certs.Namespace = o.namespace
	o.dispatch.Namespace = o.namespace
	o.registry.Login.Namespace = o.namespace
	o.replica.Namespace = o.namespace
	o.webhooks.Namespace = o.namespace

	o.events.KyvernoNames = o.kyvernoNames
	o.metrics.KyvernoNames = o.kyvernoNames
	o.metrics.Namespace = o.namespace
	o.reports.KyvernoNames = o.kyvernoNames
	o.webhooks.KyvernoNames = o.kyvernoNames

	o.admission.ExceptionNamespace = o.exceptionNamespace
	o.certs.Service = o.webhooks.Service
	o.certs.WebhookURL = o.webhooks.URL
	o.certs.Validating, o.certs.Mutating = o.webhooks.Names()
	o.replica.Listen = o.server.Listen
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
