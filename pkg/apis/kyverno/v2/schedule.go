package v2

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// MaxRunObjects bounds each list of objects in a CleanupRun, so that a status stays
// small enough to read. The counts are exact.
const MaxRunObjects = 20

// ScheduleStatus is what the status of every policy that deletes on a schedule has.
type ScheduleStatus struct {
	// LastExecutionTime is when the last run ended. The next is due at the first scheduled time after it.
	LastExecutionTime *metav1.Time `json:"lastExecutionTime,omitempty"`
	// NextExecutionTime is when the next run is due. It is absent if no time fits the schedule.
	NextExecutionTime *metav1.Time `json:"nextExecutionTime,omitempty"`
	// LastRun is what the last run did.
	LastRun *CleanupRun `json:"lastRun,omitempty"`
}

// CleanupRun is what one run of a policy did.
type CleanupRun struct {
	// StartTime is when the run began.
	StartTime metav1.Time `json:"startTime"`
	// EndTime is when the run ended.
	EndTime metav1.Time `json:"endTime"`
	// DryRun says that the run only reported what it would delete.
	DryRun bool `json:"dryRun,omitempty"`
	// DeletedCount is how many objects were deleted.
	DeletedCount int64 `json:"deletedCount"`
	// WouldDeleteCount is how many objects a dry run would have deleted.
	WouldDeleteCount int64 `json:"wouldDeleteCount,omitempty"`
	// FailedCount is how many lists, judgements and deletes failed.
	FailedCount int64 `json:"failedCount"`
	// Deleted are the first 20 objects that were deleted.
	Deleted []CleanupObject `json:"deleted,omitempty"`
	// WouldDelete are the first 20 objects that a dry run would have deleted.
	WouldDelete []CleanupObject `json:"wouldDelete,omitempty"`
	// Failed are the first 20 failures.
	Failed []CleanupObject `json:"failed,omitempty"`
}

// CleanupObject names an object of a run.
type CleanupObject struct {
	// APIVersion is the object's group and version.
	APIVersion string `json:"apiVersion,omitempty"`
	// Kind is the object's kind.
	Kind string `json:"kind,omitempty"`
	// Namespace is empty for a cluster-wide object.
	Namespace string `json:"namespace,omitempty"`
	// Name is empty if the objects of the kind could not be listed.
	Name string `json:"name,omitempty"`
	// Message says why the object could not be listed, judged or deleted.
	Message string `json:"message,omitempty"`
}
