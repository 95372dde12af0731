package webhookconfig

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
)

// maxTimeout is the API server's limit.
const maxTimeout = 30 * time.Second

// Options configure a Registrar.
type Options struct {
	// Namespace is Sluice's own, and KyvernoNames gives the webhooks Kyverno's
	// names. Other parts share both, so they have no flags here.
	Namespace    string
	KyvernoNames bool
	// ExemptHeartbeats leaves the nodes' Leases out of every webhook.
	ExemptHeartbeats bool
	// TTL adds the webhooks that check the TTL label.
	TTL bool

	// URL is where the API server reaches Sluice. Without one it uses the Service.
	URL         string
	Service     string
	ServicePort int32

	// Prefix takes the place of "sluice" in the names of the configurations.
	Prefix string
	// Owner is the ClusterRole that the configurations are deleted with, if any.
	Owner string
	// MaxBytes bounds the webhooks of one configuration.
	MaxBytes int
	// Labels and Annotations go on every configuration. Each is KEY=VALUE.
	Labels, Annotations []string

	Timeout           time.Duration
	ForceFailOpen     bool
	ExemptNamespaces  []string
	NamespaceSelector string
	ObjectSelector    string
	MatchConditions   string
	Debounce          time.Duration
}

// AddFlags declares the options as flags, with their defaults.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.URL, "webhook-url", "", "HTTPS URL that the API server sends reviews to instead of the Service, for running outside the cluster.")
	flags.StringVar(&o.Service, "service-name", "sluice", "Service, in Sluice's namespace, that the API server sends reviews to.")
	flags.Int32Var(&o.ServicePort, "service-port", 443, "Port of the Service that --service-name names.")
	flags.StringVar(&o.Prefix, "webhook-configuration-prefix", defaultPrefix, "Prefix of the names of the webhook configurations. Each installation in a cluster needs its own. With the default, the mutating configuration is named so that it is called where Kyverno's would be.")
	flags.StringVar(&o.Owner, "webhook-owner", "sluice:core", "ClusterRole that owns the webhook configurations, so that they are deleted with it. None is created while it is missing. Empty for no owner.")
	flags.StringArrayVar(&o.Labels, "webhook-label", nil, "Label for the webhook configurations, as KEY=VALUE. Repeat the flag for more.")
	flags.StringArrayVar(&o.Annotations, "webhook-annotation", nil, "Annotation for the webhook configurations, as KEY=VALUE. Repeat the flag for more.")
	flags.IntVar(&o.MaxBytes, "webhook-configuration-max-bytes", defaultMaxBytes, "Maximum size of the webhooks in one configuration, as JSON. Above it, the largest policies are left out and are not Ready.")
	flags.DurationVar(&o.Timeout, "webhook-timeout", 10*time.Second, "How long the API server waits for a review: whole seconds, up to 30s. A policy can ask for longer.")
	flags.BoolVar(&o.ForceFailOpen, "force-failure-policy-ignore", false, "Have the API server admit requests when Sluice does not answer, whatever the policies say. Setting a TTL label on a stored object is still refused.")
	flags.StringSliceVar(&o.ExemptNamespaces, "webhook-exempt-namespaces", []string{metav1.NamespaceSystem}, "Namespaces whose requests are never sent to Sluice. Its own is always one of them.")
	flags.StringVar(&o.NamespaceSelector, "webhook-namespace-selector", "", "Send only requests in namespaces with these labels, written as for kubectl --selector.")
	flags.StringVar(&o.ObjectSelector, "webhook-object-selector", "", "Send only requests for objects with these labels, written as for kubectl --selector.")
	flags.StringVar(&o.MatchConditions, "webhook-match-conditions", "", "Send only requests that meet these CEL conditions, a JSON list of {name, expression}. A policy's own conditions replace them.")
	flags.DurationVar(&o.Debounce, "webhook-debounce", 100*time.Millisecond, "Minimum time between updates of the webhook configurations.")
}

// defaultPrefix starts ResourceValidating and the other names.
const defaultPrefix = "sluice"

// rename gives the default name of a configuration this installation's prefix.
func (o Options) rename(name string) string {
	return cmp.Or(o.Prefix, defaultPrefix) + strings.TrimPrefix(name, defaultPrefix)
}

// Names returns the names that this installation's configurations may have. There is
// one mutating configuration, and the first name is its usual one.
func (o Options) Names() (validating, mutating []string) {
	validating = []string{o.rename(ResourceValidating), o.rename(PolicyValidating)}
	if name := o.rename(prefixedMutating); name != prefixedMutating {
		return validating, []string{name}
	}
	return validating, []string{ResourceMutating, prefixedMutating}
}

// baseURL is what the URL of each webhook starts with.
func (o Options) baseURL() string { return strings.TrimSuffix(o.URL, "/") }

// settings are options that have been checked and parsed.
type settings struct {
	Options
	// exempt leaves out the exempt namespaces, and namespaces adds the user's selector.
	exempt, namespaces, objects *metav1.LabelSelector
	conditions                  []registrationv1.MatchCondition
	metadata                    extraMetadata
	// standingBy makes every webhook fail open. Only Run uses it.
	standingBy bool
	// stamp is for the paths of the mutating webhooks. Only Run uses it.
	stamp string
}

func (o Options) check() (*settings, error) {
	if o.Namespace == "" {
		return nil, errors.New("the webhooks cannot be registered without Sluice's own namespace")
	}
	if o.Timeout < time.Second || o.Timeout > maxTimeout || o.Timeout%time.Second != 0 {
		return nil, fmt.Errorf("--webhook-timeout must be whole seconds from 1s to %s, not %s", maxTimeout, o.Timeout)
	}
	if o.MaxBytes <= 0 {
		return nil, errors.New("--webhook-configuration-max-bytes must be positive")
	}
	if problems := validation.IsDNS1123Label(o.Prefix); len(problems) > 0 && o.Prefix != "" {
		return nil, fmt.Errorf("--webhook-configuration-prefix %q: %s", o.Prefix, strings.Join(problems, "; "))
	}
	if o.URL != "" {
		u, err := url.Parse(o.URL)
		if err != nil || u.Scheme != "https" || u.Host == "" || u.User != nil || strings.ContainsAny(o.URL, "?#") {
			return nil, fmt.Errorf("--webhook-url must be https://HOST[:PORT][/PATH], not %q", o.URL)
		}
	}
	s := &settings{Options: o, exempt: &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{
		Key:      corev1.LabelMetadataName,
		Operator: metav1.LabelSelectorOpNotIn,
		Values:   sets.List(sets.New(o.ExemptNamespaces...).Insert(o.Namespace)),
	}}}}
	if _, err := metav1.LabelSelectorAsSelector(s.exempt); err != nil {
		return nil, fmt.Errorf("--webhook-exempt-namespaces: %w", err)
	}
	var err error
	if s.namespaces, err = parseSelector(o.NamespaceSelector); err != nil {
		return nil, fmt.Errorf("--webhook-namespace-selector: %w", err)
	}
	s.namespaces.MatchExpressions = append(s.namespaces.MatchExpressions, s.exempt.MatchExpressions...)
	if s.objects, err = parseSelector(o.ObjectSelector); err != nil {
		return nil, fmt.Errorf("--webhook-object-selector: %w", err)
	}
	if s.metadata, err = parseMetadata(o.Labels, o.Annotations); err != nil {
		return nil, err
	}
	if o.MatchConditions != "" {
		decoder := json.NewDecoder(strings.NewReader(o.MatchConditions))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&s.conditions); err != nil {
			return nil, fmt.Errorf("--webhook-match-conditions must be a JSON list of {name, expression}: %w", err)
		}
	}
	return s, nil
}

var selectorOperators = map[selection.Operator]metav1.LabelSelectorOperator{
	selection.Equals:       metav1.LabelSelectorOpIn,
	selection.DoubleEquals: metav1.LabelSelectorOpIn,
	selection.In:           metav1.LabelSelectorOpIn,
	selection.NotEquals:    metav1.LabelSelectorOpNotIn,
	selection.NotIn:        metav1.LabelSelectorOpNotIn,
	selection.Exists:       metav1.LabelSelectorOpExists,
	selection.DoesNotExist: metav1.LabelSelectorOpDoesNotExist,
}

// parseSelector is like metav1.ParseToLabelSelector, but also accepts "!=".
func parseSelector(text string) (*metav1.LabelSelector, error) {
	requirements, err := labels.ParseToRequirements(text)
	if err != nil {
		return nil, err
	}
	selector := &metav1.LabelSelector{}
	for _, r := range requirements {
		operator, ok := selectorOperators[r.Operator()]
		if !ok {
			return nil, fmt.Errorf("a webhook cannot select by %q", r.String())
		}
		selector.MatchExpressions = append(selector.MatchExpressions, metav1.LabelSelectorRequirement{
			Key: r.Key(), Operator: operator, Values: slices.Sorted(slices.Values(r.ValuesUnsorted())),
		})
	}
	return selector, nil
}
