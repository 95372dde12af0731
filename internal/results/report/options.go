package report

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"sluice.dev/sluice/internal/results/reportapi"
	wgpolicy "sluice.dev/sluice/pkg/apis/wgpolicy/v1alpha2"
	"sluice.dev/sluice/pkg/engine"
)

// Options say what is reported, and how fast. AddFlags describes them.
type Options struct {
	// Paused, if it is set, says that the reports are Kyverno's for now. Results are then dropped.
	Paused func() bool

	Enabled, Admission bool
	KyvernoNames       bool
	API                string
	Results, RuleTypes []string
	MaxTextBytes       int

	QueueSize, Workers             int
	ReadQPS                        float64
	Delay, ConfirmTimeout, Timeout time.Duration
}

var (
	statuses  = []string{"pass", "fail", "warn", "error", "skip"}
	ruleTypes = ruleTypeNames()
)

// AddFlags binds the options to flags, and sets their defaults.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&o.Enabled, "reports", true, "Write reports. If it is false, existing reports are left as they are.")
	flags.StringVar(&o.API, "report-api", wgpolicy.GroupName, "API group of reports: "+strings.Join(reportapi.Groups(), " or ")+". Sluice's reports of the other are deleted.")
	flags.BoolVar(&o.Admission, "admission-reports", true, "Report the results of admission requests, besides those of scans and background work.")
	flags.StringSliceVar(&o.Results, "report-results", slices.Clone(statuses), "Results that reports hold. Without pass, most objects need no report.")
	flags.StringSliceVar(&o.RuleTypes, "report-rule-types", slices.Clone(ruleTypes), "Types of rule whose results reports hold.")
	// A hundred results of this size still fit the 1.5 MiB that etcd takes.
	flags.IntVar(&o.MaxTextBytes, "report-max-text-bytes", 8<<10, "Maximum length of a message or property in a report. The rest is cut off.")
	// Several seconds of the writes that a large API server takes, in about 4 MiB.
	flags.IntVar(&o.QueueSize, "report-queue-size", 10000, "Maximum number of reviews whose results wait to be reported. The results of further ones are dropped.")
	flags.IntVar(&o.Workers, "report-workers", 4, "Number of reports that are written in parallel for admission and background work.")
	flags.Float64Var(&o.ReadQPS, "report-read-qps", 100, "Reads per second that confirm admitted writes for reports, or check a match after an edit of a policy.")
	flags.DurationVar(&o.Delay, "report-delay", time.Second, "How long results for one object gather before its report is written.")
	// The API server gives a write 34 seconds.
	flags.DurationVar(&o.ConfirmTimeout, "report-confirm-timeout", 35*time.Second, "How long results wait for their object to be stored, and a failed write of them is retried.")
	flags.DurationVar(&o.Timeout, "report-timeout", 5*time.Second, "Maximum time for one read or write for a report, and for all remaining ones at shutdown.")
}

func (o *Options) validate() error {
	return errors.Join(
		among("--report-api", []string{o.API}, reportapi.Groups()),
		among("--report-results", o.Results, statuses),
		among("--report-rule-types", o.RuleTypes, ruleTypes),
		atLeast("--report-max-text-bytes", o.MaxTextBytes, 1),
		atLeast("--report-queue-size", o.QueueSize, 1),
		atLeast("--report-workers", o.Workers, 1),
		atLeast("--report-read-qps", o.ReadQPS, 1),
		atLeast("--report-delay", o.Delay, time.Millisecond),
		atLeast("--report-confirm-timeout", o.ConfirmTimeout, o.Delay),
		atLeast("--report-timeout", o.Timeout, time.Millisecond),
	)
}

func among(flag string, values, known []string) error {
	for _, value := range values {
		if !slices.Contains(known, value) {
			return fmt.Errorf("%s: %q is none of %s", flag, value, strings.Join(known, ", "))
		}
	}
	return nil
}

func atLeast[T int | float64 | time.Duration](flag string, value, least T) error {
	if value >= least {
		return nil
	}
	return fmt.Errorf("%s must be at least %v, not %v", flag, least, value)
}

func ruleTypeNames() (names []string) {
	for _, t := range engine.RuleTypes() {
		names = append(names, t.String())
	}
	return names
}
