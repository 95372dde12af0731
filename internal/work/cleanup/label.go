package cleanup

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"sluice.dev/sluice/pkg/engine"
)

// These are short names for the label and its annotation.
const (
	TTLLabel              = engine.TTLLabel
	propagationAnnotation = engine.PropagationAnnotation
)

const (
	day  = 24 * time.Hour
	week = 7 * day
)

// units has no months and no years, since their lengths vary.
var units = map[string]time.Duration{
	"s": time.Second, "sec": time.Second, "secs": time.Second, "second": time.Second, "seconds": time.Second,
	"m": time.Minute, "min": time.Minute, "mins": time.Minute, "minute": time.Minute, "minutes": time.Minute,
	"h": time.Hour, "hr": time.Hour, "hrs": time.Hour, "hour": time.Hour, "hours": time.Hour,
	"d": day, "day": day, "days": day,
	"w": week, "wk": week, "wks": week, "week": week, "weeks": week,
}

var leadingTerm = regexp.MustCompile(`^([0-9]+)([A-Za-z]+)`)

var errNotTTL = errors.New("write a duration such as 90m, 36h or 1w3d, or a time such as 2031-04-09 or 2031-04-09T173000Z")

// expiry returns when an object expires, given the value of its label and when it was created.
func expiry(value string, created time.Time) (time.Time, error) {
	for _, layout := range []string{time.DateOnly, "2006-01-02T150405Z"} {
		if moment, err := time.Parse(layout, value); err == nil {
			return moment, nil
		}
	}
	ttl, err := time.ParseDuration(value)
	if err != nil {
		ttl, err = parseTerms(value)
	}
	return created.Add(ttl), err
}

// parseTerms sums whole numbers with units, as in 1w3d. Every character must belong to a term.
func parseTerms(text string) (time.Duration, error) {
	var sum time.Duration
	for {
		term := leadingTerm.FindStringSubmatch(text)
		if term == nil {
			return 0, errNotTTL
		}
		if term[2] == "M" {
			return 0, errors.New("the unit M could mean minutes or months, so write m, or a number of days")
		}
		unit, known := units[strings.ToLower(term[2])]
		if !known {
			return 0, errNotTTL
		}
		count, err := strconv.ParseInt(term[1], 10, 64)
		if err != nil || time.Duration(count) > (math.MaxInt64-sum)/unit {
			return 0, errors.New("the longest duration is 292 years")
		}
		sum += time.Duration(count) * unit
		text = text[len(term[0]):]
		if text == "" {
			return sum, nil
		}
	}
}

// propagationOf returns what an object's annotation asks for, or nil if it has none. A
// misspelled Orphan must not delete the dependents, so an unknown value is an error.
func propagationOf(object metav1.Object) (*metav1.DeletionPropagation, error) {
	value := object.GetAnnotations()[propagationAnnotation]
	switch propagation := metav1.DeletionPropagation(value); propagation {
	case "":
		return nil, nil
	case metav1.DeletePropagationForeground, metav1.DeletePropagationBackground, metav1.DeletePropagationOrphan:
		return &propagation, nil
	default:
		return nil, fmt.Errorf("the annotation %s is %.40q, and not Foreground, Background or Orphan", propagationAnnotation, value)
	}
}

// Exemptions say where the TTL label has no effect.
type Exemptions struct {
	Filter Filter
	// Namespaces are those that no webhook sees, so that nobody checks who sets a label there.
	Namespaces []string
}

func (e Exemptions) cover(kind schema.GroupVersionKind, object metav1.Object) bool {
	namespace := object.GetNamespace()
	if kind.GroupKind() == (schema.GroupKind{Kind: "Namespace"}) {
		namespace = object.GetName()
	}
	return slices.Contains(e.Namespaces, namespace) || e.Filter.ExemptsObject(kind, object.GetNamespace(), object.GetName())
}
