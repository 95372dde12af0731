package plan

import (
	"github.com/spf13/pflag"

	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/internal/policy/filter"
	"sluice.dev/sluice/internal/policy/load"
	"sluice.dev/sluice/internal/server/webhookconfig"
	"sluice.dev/sluice/pkg/engine"
)

// exemptionFlags are the webhook's flags that exempt requests, besides --resource-filters.
var exemptionFlags = []string{
	"exclude-usernames", "exclude-groups", "exclude-roles", "exclude-cluster-roles",
	"webhook-exempt-namespaces", "webhook-namespace-selector", "webhook-object-selector", "webhook-match-conditions",
}

// AddExemptions declares the flags that judging a request needs, after AddSettings.
func (o *Options) AddExemptions(flags *pflag.FlagSet) {
	all := pflag.NewFlagSet("exemptions", pflag.ContinueOnError)
	o.filter.AddFlags(all)
	o.webhooks.AddFlags(all)
	for _, name := range exemptionFlags {
		flag := all.Lookup(name)
		flag.Usage = "The webhook's flag of this name. Unless given, it is read from Sluice's Deployment."
		o.settings.AddFlag(flag)
		flags.AddFlag(flag)
	}
}

// Admission is what decides how an installation judges requests, apart from its policies.
type Admission struct {
	// Client has the user's rights, and Lookups is the client for rules.
	Client, Lookups *cluster.Client
	// Namespace is Sluice's own.
	Namespace          string
	Engine             engine.Options
	Filter             *filter.Filter
	Webhooks           webhookconfig.Screen
	Exceptions         []*engine.Exception
	ExceptionNamespace load.ExceptionNamespace
}

// Admission returns the settings and exceptions in force. It needs AddExemptions.
func (s *Session) Admission() (Admission, error) {
	o := s.options
	o.webhooks.Namespace = o.namespace
	screen, err := o.webhooks.Screen()
	return Admission{
		Client: s.client, Lookups: s.rules, Namespace: o.namespace, Filter: s.filter, Webhooks: screen,
		Engine:     engine.Options{Username: o.username, Registry: o.registry, Images: s.images},
		Exceptions: s.exceptions, ExceptionNamespace: s.loader.ExceptionNamespace,
	}, err
}
