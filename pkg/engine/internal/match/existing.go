package match

import (
	admissionv1 "k8s.io/api/admission/v1"

	"sluice.dev/sluice/pkg/engine/internal/eval"
)

// isExisting reports whether a background rule is asked about a stored object
// without a request, as in a backfill.
func isExisting(s *eval.State) bool { return s.Operation == "" && s.Phase == eval.Background }

// checkExisting matches a stored object if check would match its creation or an
// update of it, since it was last written by one of the two.
func checkExisting(s *eval.State, check func(*eval.State) (Mismatch, error)) (Mismatch, error) {
	return checkAs(s, check, admissionv1.Create, admissionv1.Update)
}

// checkAs matches a request if check would match it with one of the operations.
func checkAs(s *eval.State, check func(*eval.State) (Mismatch, error), operations ...admissionv1.Operation) (why Mismatch, err error) {
	defer s.Restore(s.Save())
	for _, operation := range operations {
		write := *s.Request
		write.Operation = operation
		s.SetRequest(&write)
		why, err = check(s)
		if why == "" || err != nil {
			break
		}
	}
	return why, err
}
