// Package deletion holds what the policies that delete on a schedule have in common,
// in both languages: their schedule, their exceptions, and the lists that a run makes.
package deletion

import (
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"

	kyvernov2 "sluice.dev/sluice/pkg/apis/kyverno/v2"
	"sluice.dev/sluice/pkg/engine/internal/build"
	"sluice.dev/sluice/pkg/engine/internal/compiled"
	"sluice.dev/sluice/pkg/engine/internal/schedule"
)

// Settings are the fields of a spec that both languages have.
type Settings struct {
	Schedule    string
	Propagation *metav1.DeletionPropagation
	// ExtendedSchedule allows the fields for the second and the year.
	ExtendedSchedule bool
	// Noun is what a message calls the policy.
	Noun string
}

// Compile returns a Deletion that has yet to get its sources and its rule.
func Compile(b *build.Builder, policy *unstructured.Unstructured, in Settings) *compiled.Deletion {
	path := field.NewPath("spec")
	if in.Propagation != nil {
		build.OneOf(b, path.Child("deletionPropagationPolicy"), *in.Propagation,
			metav1.DeletePropagationForeground, metav1.DeletePropagationBackground, metav1.DeletePropagationOrphan)
	}
	return &compiled.Deletion{
		Schedule:    compileSchedule(b, in, path.Child("schedule")),
		Propagation: in.Propagation,
		DryRun:      isDryRun(b, policy),
	}
}

func compileSchedule(b *build.Builder, in Settings, path *field.Path) *schedule.Schedule {
	if strings.TrimSpace(in.Schedule) == "" {
		b.Add(field.Required(path, "schedule is required"))
		return nil
	}
	times, err := schedule.Parse(in.Schedule, in.ExtendedSchedule)
	if err != nil {
		b.Add(field.Invalid(path, in.Schedule, "schedule spec in the "+in.Noun+" is not in proper cron format: "+err.Error()))
		return nil
	}
	if _, runs := times.Next(time.Now()); !runs {
		b.WarnAt(path, "no time to come fits this schedule, so the policy never runs")
	}
	return times
}

// isDryRun reads the annotation. A value that is unclear is a fault, since taking it
// for false would delete what its author only wanted to see.
func isDryRun(b *build.Builder, policy *unstructured.Unstructured) bool {
	written, found, _ := unstructured.NestedFieldNoCopy(policy.Object, "metadata", "annotations", kyvernov2.DryRunAnnotation)
	if found && written != "true" && written != "false" {
		b.Add(field.NotSupported(field.NewPath("metadata", "annotations").Key(kyvernov2.DryRunAnnotation), written, []string{"true", "false"}))
	}
	return written == "true"
}
