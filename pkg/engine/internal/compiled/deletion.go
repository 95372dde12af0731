package compiled

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/pkg/engine/internal/match"
	"sluice.dev/sluice/pkg/engine/internal/schedule"
)

// Deletion is what a policy that deletes on a schedule compiles to. The fields are
// documented at engine.Deletion.
type Deletion struct {
	Schedule    *schedule.Schedule
	Propagation *metav1.DeletionPropagation
	DryRun      bool
	match.Extent
	// Rule judges one object. Its Validator passes those that are to be deleted.
	Rule *Rule
}
