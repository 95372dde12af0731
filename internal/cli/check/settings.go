package check

import (
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"sluice.dev/sluice/pkg/engine"
)

// Settings are Kyverno's configuration, as sluice-webhook takes it.
type Settings struct {
	// ConfigMap is "namespace/name", or empty if it could not be read.
	ConfigMap string `json:"configMap,omitempty"`
	// Flags are arguments of the form --name=value, without a shell's quotes.
	Flags []string `json:"flags"`
	// Notes name what the flags do not carry over.
	Notes []Note `json:"notes"`
}

// Note is a remark on one key of the ConfigMap, one of Kyverno's flags, or another subject.
type Note struct {
	Subject string `json:"subject"`
	Message string `json:"message"`
}

func (s *Settings) flag(name, value string) { s.Flags = append(s.Flags, "--"+name+"="+value) }

// listFlag writes a list as pflag reads it.
func (s *Settings) listFlag(name string, values []string) {
	var line strings.Builder
	_ = csv.NewWriter(&line).WriteAll([][]string{values}) // a Builder takes every write
	s.flag(name, strings.TrimSuffix(line.String(), "\n"))
}

// take removes a flag, and returns its value.
func (s *Settings) take(name string) (value string, found bool) {
	for i, flag := range s.Flags {
		if value, found := strings.CutPrefix(flag, "--"+name+"="); found {
			s.Flags = slices.Delete(s.Flags, i, i+1)
			return value, true
		}
	}
	return "", false
}

func (s *Settings) note(subject, format string, args ...any) {
	s.Notes = append(s.Notes, Note{subject, fmt.Sprintf(format, args...)})
}

// Translate turns the data of Kyverno's ConfigMap into flags. Where a key is
// absent and Sluice has a default, the flag is given, and empty.
func Translate(data map[string]string) *Settings {
	s := &Settings{Notes: []Note{}}
	rest := maps.Clone(data)
	take := func(key string) string {
		defer delete(rest, key)
		return strings.TrimSpace(rest[key])
	}
	s.resourceFilters(take("resourceFilters"))
	s.listFlag("exclude-groups", commaList(take("excludeGroups")))
	for _, list := range [][2]string{{"excludeUsernames", "exclude-usernames"}, {"excludeRoles", "exclude-roles"}, {"excludeClusterRoles", "exclude-cluster-roles"}} {
		if values := commaList(take(list[0])); len(values) > 0 {
			s.listFlag(list[1], values)
		}
	}
	if text := take("webhooks"); text == "" {
		s.listFlag("webhook-exempt-namespaces", nil)
	} else if err := s.selectors(text); err != nil {
		s.note("webhooks", "left out: %v", err)
	}
	for _, key := range slices.Sorted(maps.Keys(rest)) {
		if value := take(key); value != "" {
			if err := s.optional(key, value); err != nil {
				s.note(key, "left out: %v", err)
			}
		}
	}
	return s
}

// optional translates a key whose absence needs no flag.
func (s *Settings) optional(key, value string) error {
	switch key {
	case "defaultRegistry":
		s.flag("default-registry", value)
	case "matchConditions":
		return s.matchConditions(value)
	case "webhookAnnotations":
		return s.pairs("webhook-annotation", value)
	case "webhookLabels":
		return s.pairs("webhook-label", value)
	case "enableDefaultRegistryMutation":
		enabled, err := strconv.ParseBool(value)
		if err == nil && !enabled {
			s.note(key, "no equivalent; an image that names no registry always gets --default-registry")
		}
		return err
	case "generateSuccessEvents":
		enabled, err := strconv.ParseBool(value)
		if enabled {
			s.flag("omit-events", "PolicySkipped")
		}
		return err
	case "maxContextSize":
		// Sluice's limit counts more than context, so it is only ever raised.
		size, err := resource.ParseQuantity(value)
		if err == nil && size.Value() > engine.DefaultMaxRuleBytes {
			s.flag("max-rule-bytes", strconv.FormatInt(size.Value(), 10))
		} else if err == nil {
			s.note(key, "no equivalent; --max-rule-bytes bounds all that a rule loads and computes")
		}
		return err
	case "updateRequestThreshold":
		s.note(key, "no equivalent; --max-pending-triggers bounds the work of each policy and namespace")
	default:
		s.note(key, "no equivalent")
	}
	return nil
}

// pairs gives a flag for each entry of a JSON map.
func (s *Settings) pairs(flag, text string) error {
	var pairs map[string]string
	if err := json.Unmarshal([]byte(text), &pairs); err != nil {
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(pairs)) {
		// Sluice sets the first itself, and refuses the keys that say who manages a configuration.
		if key != "admissions.enforcer/disabled" && !strings.HasSuffix(key, "/managed-by") {
			s.flag(flag, key+"="+pairs[key])
		}
	}
	return nil
}

func commaList(text string) (values []string) {
	for value := range strings.SplitSeq(text, ",") {
		value = strings.TrimSpace(value)
		if value != "" {
			values = append(values, value)
		}
	}
	return values
}

var resourceFilter = regexp.MustCompile(`\[([^\[\]]*)\]`)

// resourceFilters leaves out those that match nothing in Kyverno. Sluice would
// refuse them, or trim their spaces and so exempt more.
func (s *Settings) resourceFilters(text string) {
	var kept []string
	for _, match := range resourceFilter.FindAllStringSubmatch(text, -1) {
		fields := strings.Split(match[1], ",")
		padded := slices.ContainsFunc(fields, func(f string) bool { return f != strings.TrimSpace(f) })
		if padded || len(fields) > 3 || engine.ParseKindSelector(fields[0]).Kind == "" {
			s.note("resourceFilters", "left out %s, which is not [kind,namespace,name] without spaces", match[0])
		} else {
			kept = append(kept, match[0])
		}
	}
	s.flag("resource-filters", strings.Join(kept, " "))
}

func (s *Settings) selectors(text string) error {
	if strings.HasPrefix(text, "[") { // Kyverno's older releases read the first of a list
		var list []json.RawMessage
		if err := json.Unmarshal([]byte(text), &list); err != nil || len(list) == 0 {
			return errors.New("expected an object with namespaceSelector and objectSelector")
		}
		text = string(list[0])
		s.note("webhooks", "translated from the list form, which Kyverno 1.19 ignores")
	}
	var webhooks struct {
		NamespaceSelector metav1.LabelSelector `json:"namespaceSelector"`
		ObjectSelector    metav1.LabelSelector `json:"objectSelector"`
	}
	if err := json.Unmarshal([]byte(text), &webhooks); err != nil {
		return err
	}
	exempt := sets.New[string]()
	webhooks.NamespaceSelector.MatchExpressions = slices.DeleteFunc(webhooks.NamespaceSelector.MatchExpressions, func(r metav1.LabelSelectorRequirement) bool {
		byName := r.Key == corev1.LabelMetadataName && r.Operator == metav1.LabelSelectorOpNotIn
		if byName {
			exempt.Insert(r.Values...)
		}
		return byName
	})
	namespaces, err := metav1.LabelSelectorAsSelector(&webhooks.NamespaceSelector)
	if err != nil {
		return fmt.Errorf("namespaceSelector: %w", err)
	}
	objects, err := metav1.LabelSelectorAsSelector(&webhooks.ObjectSelector)
	if err != nil {
		return fmt.Errorf("objectSelector: %w", err)
	}
	s.listFlag("webhook-exempt-namespaces", sets.List(exempt))
	if !namespaces.Empty() {
		s.flag("webhook-namespace-selector", namespaces.String())
	}
	if !objects.Empty() {
		s.flag("webhook-object-selector", objects.String())
	}
	return nil
}

func (s *Settings) matchConditions(text string) error {
	var conditions []registrationv1.MatchCondition
	if err := json.Unmarshal([]byte(text), &conditions); err != nil || len(conditions) == 0 {
		return err
	}
	var line strings.Builder
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false) // CEL is full of &&
	if err := encoder.Encode(conditions); err != nil {
		return err
	}
	s.flag("webhook-match-conditions", strings.TrimSpace(line.String()))
	return nil
}
