package background

import (
	"fmt"
	"path"
	"strings"

	"sluice.dev/sluice/internal/clip"
	"sluice.dev/sluice/internal/cluster"
)

const (
	// messageBytes keeps a full batch of failures to a small status. It is also what an Event holds.
	messageBytes = 1024
	// policyNameBytes and adviceBytes are set aside in an Event, so that the advice is not what is cut off.
	policyNameBytes = 80
	adviceBytes     = 400
)

// explain words a failure on one line, with what to do about it if that is known.
func explain(err error) string {
	message := oneLine(err)
	missing := cluster.MissingFrom(err)
	if len(missing) == 0 {
		return message
	}
	advice := ". " + clip.After(adviceFor(missing[0]), adviceBytes) + "; the work then resumes by itself"
	return clip.After(message, messageBytes-policyNameBytes-len(advice)-len("...")) + advice
}

func adviceFor(missing cluster.Missing) string {
	switch {
	case missing.Kind.Kind != "":
		return fmt.Sprintf("Install the CRD of %s, or correct the rule's apiVersion and kind", missing.Kind.Kind)
	case missing.Namespace != "":
		return fmt.Sprintf("Create the namespace %s, or correct the rule", missing.Namespace)
	}
	right := missing.Right
	return fmt.Sprintf(`Grant it with a ClusterRole that has the label rbac.sluice.dev/aggregate: "true" and the rule {apiGroups: [%q], resources: [%q], verbs: [%s]}`+
		" (generating takes get and create, synchronizing also update, delete, list and watch, and mutating get and update)",
		right.Group, path.Join(right.Resource, right.Subresource), right.Verb)
}

func oneLine(err error) string {
	return clip.After(strings.ReplaceAll(err.Error(), "\n", "; "), messageBytes)
}
