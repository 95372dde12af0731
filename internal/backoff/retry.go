package backoff

import (
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
)

// Retry calls attempt a few times in quick succession, for as long as its error is
// retriable. It returns the last attempt's error.
//
// client-go's retry.OnError does not: if an attempt ends with its context, that returns
// nil, so a write that was interrupted or timed out would count as made.
func Retry(retriable func(error) bool, attempt func() error) error {
	return retryWith(retry.DefaultRetry, retriable, attempt)
}

// RetryPatiently is Retry with waits that grow, to a quarter of a second. It suits a
// write that races with a controller, which needs that time to finish.
func RetryPatiently(retriable func(error) bool, attempt func() error) error {
	return retryWith(retry.DefaultBackoff, retriable, attempt)
}

func retryWith(waits wait.Backoff, retriable func(error) bool, attempt func() error) (err error) {
	_ = retry.OnError(waits, retriable, func() error {
		err = attempt()
		return err
	})
	return err
}

// RetryOnConflict is Retry for a write that another writer may come before.
func RetryOnConflict(attempt func() error) error { return Retry(apierrors.IsConflict, attempt) }
