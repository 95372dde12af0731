package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

// helpWidth is the column at which help is wrapped.
const helpWidth = 120

// flagGroup is one section of the help, and of docs/flags.md.
type flagGroup struct {
	title string
	// common are the flags that an operator is likely to set, which --help shows.
	common []string
	// advanced are the flags whose defaults suit nearly everyone. --help-all adds them.
	advanced []string
}

// flagGroups has every flag exactly once, in the order in which it is shown.
var flagGroups = []flagGroup{
	{
		title:    "General",
		common:   []string{"help-all", "version", "namespace", "kyverno-names", "log-level", "log-format", "memory-limit"},
		advanced: []string{"log-burst", "heap-headroom-bytes"},
	},
	{
		title:    "Connection to the cluster",
		common:   []string{"kubeconfig", "client-qps"},
		advanced: []string{"client-burst", "connect-timeout", "discovery-interval"},
	},
	{
		title:  "Serving",
		common: []string{"listen", "health-listen", "shutdown-delay", "max-concurrent-reviews", "profile"},
		advanced: []string{
			"max-concurrent-bytes", "max-body-bytes", "max-header-bytes", "max-connections", "max-nesting",
			"max-review-values", "max-review-time", "timeout-margin", "read-timeout", "write-timeout", "idle-timeout",
			"drain-timeout",
		},
	},
	{
		title: "Certificates",
		common: []string{
			"tls-cert-file", "tls-key-file", "tls-ca-file", "tls-secret", "tls-secret-external", "client-ca-file",
			"client-allowed-names",
		},
		advanced: []string{"tls-cert-validity", "tls-ca-validity", "tls-ca-overlap", "tls-check-interval"},
	},
	{
		title: "Webhook registration",
		common: []string{
			"webhook-timeout", "force-failure-policy-ignore", "webhook-exempt-namespaces", "webhook-namespace-selector",
			"webhook-object-selector", "webhook-match-conditions", "webhook-url", "service-name", "service-port",
			"webhook-configuration-prefix",
		},
		advanced: []string{
			"webhook-owner", "webhook-configuration-max-bytes", "webhook-debounce", "webhook-settle", "ready-timeout",
			"rights-interval", "webhook-label", "webhook-annotation",
		},
	},
	{
		title: "Exemptions",
		common: []string{
			"exception-namespace", "resource-filters", "exclude-usernames", "exclude-groups", "exclude-roles",
			"exclude-cluster-roles", "exclude-deployment-replicasets",
		},
		advanced: []string{"extra-resource-filters"},
	},
	{
		title:  "Policy evaluation",
		common: []string{"http-allowed-hosts", "call-timeout", "default-registry"},
		advanced: []string{
			"call-max-reply-bytes", "max-list-objects", "max-rule-bytes", "max-cel-cost", "max-expression-bytes",
			"max-expression-depth", "global-context-load-timeout", "global-context-rebuild-interval",
			"global-context-retry-wait", "global-context-max-retry-wait",
		},
	},
	{
		title:    "Image verification",
		common:   []string{"registry-secrets", "registry-logins", "tuf-mirror", "tuf-root-file"},
		advanced: []string{"registry-allow-insecure", "image-cache-ttl", "image-cache-bytes"},
	},
	{
		title:  "Generate and mutate-existing rules",
		common: []string{"background-workers", "background-interval", "max-pending-triggers"},
		advanced: []string{
			"max-generated-objects", "max-generated-bytes", "max-chain-length", "max-chain-repeats",
			"max-source-watches", "policy-removal-grace", "repair-delay", "repair-hint-queue-size", "backfill-recheck",
			"background-pass-timeout", "background-backoff-initial", "background-backoff-max",
			"background-give-up-after", "background-sweep-workers", "background-sweep-backlog",
			"background-health-interval", "background-health-delay", "background-health-grace", "confirm-timeout",
			"confirm-backoff-initial", "confirm-backoff-max",
		},
	},
	{
		title: "UpdateRequests",
		advanced: []string{
			"dispatch-wait", "dispatch-workers", "dispatch-queue-size", "dispatch-queue-bytes", "dispatch-batch-size",
			"dispatch-batch-bytes", "dispatch-drain-timeout", "dispatch-backoff-initial", "dispatch-backoff-factor",
			"dispatch-backoff-jitter", "dispatch-backoff-max", "dispatch-backoff-total", "update-request-status-delay",
			"update-request-retention",
		},
	},
	{
		title:  "Reports and scans",
		common: []string{"reports", "admission-reports", "report-results", "report-rule-types", "scan", "scan-interval"},
		advanced: []string{
			"report-api", "report-max-text-bytes", "report-queue-size", "report-workers", "report-read-qps", "report-delay",
			"report-confirm-timeout", "report-timeout", "scan-filtered", "scan-workers", "scan-page-size", "scan-share",
			"scan-delay", "scan-timeout", "scan-backoff-max",
		},
	},
	{
		title:  "Events, metrics and policy status",
		common: []string{"omit-events", "event-qps"},
		advanced: []string{
			"event-burst", "event-scan-memory", "metrics-max-subjects", "metrics-max-series", "status-interval",
			"status-qps", "status-burst", "status-workers", "status-timeout", "status-recheck",
		},
	},
	{
		title: "Leader election",
		advanced: []string{
			"leader-lease-duration", "leader-renew-deadline", "leader-retry-period", "replica-heartbeat",
			"replica-timeout",
		},
	},
	{
		title:    "Shadow and standalone modes",
		common:   []string{"shadow", "shadow-background-user", "policy-dir"},
		advanced: []string{"policy-dir-interval"},
	},
}

// helpText returns the text of --help, or with all that of --help-all.
func helpText(flags *pflag.FlagSet, all bool) string {
	var text strings.Builder
	text.WriteString("Usage: sluice-webhook [flags]\n")
	for _, group := range flagGroups {
		names := group.common
		if all {
			names = slices.Concat(group.common, group.advanced)
		}
		if len(names) == 0 {
			continue
		}
		section := pflag.NewFlagSet(group.title, pflag.ContinueOnError)
		section.SortFlags = false
		for _, name := range names {
			section.AddFlag(flags.Lookup(name))
		}
		fmt.Fprintf(&text, "\n%s:\n%s", group.title, section.FlagUsagesWrapped(helpWidth))
	}
	if !all {
		text.WriteString("\nRun sluice-webhook --help-all to see the flags for limits and tuning too.\n")
	}
	return text.String()
}
