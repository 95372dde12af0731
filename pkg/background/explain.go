package background

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"sluice.dev/sluice/internal/records"
)

// The reasons of the condition.
const (
	reasonKind      = "MissingKind"
	reasonNamespace = "MissingNamespace"
	reasonRight     = "MissingRight"
	reasonLoop      = "Loop"
	reasonOther     = "Error"
)

// lack is something that failed work needs of the cluster.
type lack struct {
	reason                      string
	apiVersion, kind, namespace string
	verb, group, resource       string
}

// Lacks are read from text, because that is all that a rule's result or a stored
// UpdateRequest keeps of an error, and all that says which right was refused.
var (
	missingKind      = regexp.MustCompile(`no matches for kind "([^"]+)" in version "([^"]*)"`)
	missingNamespace = regexp.MustCompile(`\bnamespaces "([^"]+)" not found`)
	missingRight     = regexp.MustCompile(`cannot (\w+) resource "([^"]+)" in API group "([^"]*)"(?: in the namespace "([^"]+)")?`)
)

// lacksIn returns what a failure's message says is missing.
func lacksIn(message string) []lack {
	var lacks []lack
	for _, m := range missingKind.FindAllStringSubmatch(message, -1) {
		lacks = append(lacks, lack{reason: reasonKind, kind: m[1], apiVersion: m[2]})
	}
	for _, m := range missingRight.FindAllStringSubmatch(message, -1) {
		lacks = append(lacks, lack{reason: reasonRight, verb: m[1], resource: m[2], group: m[3], namespace: m[4]})
	}
	for _, m := range missingNamespace.FindAllStringSubmatch(message, -1) {
		lacks = append(lacks, lack{reason: reasonNamespace, namespace: m[1]})
	}
	return slices.Compact(lacks)
}

func (l lack) advice() string {
	switch l.reason {
	case reasonKind:
		return fmt.Sprintf("Install the CRD of %s, or correct the rule's apiVersion and kind", l.kind)
	case reasonNamespace:
		return fmt.Sprintf("Create the namespace %s, or correct the rule", l.namespace)
	}
	return fmt.Sprintf(`Grant it with a ClusterRole that has the label rbac.sluice.dev/aggregate: "true" and the rule {apiGroups: [%q], resources: [%q], verbs: [%s]}`+
		" (generating takes get and create, synchronizing also update, delete, list and watch, and mutating get and update)",
		l.group, l.resource, l.verb)
}

// explain words a failure on one line, with what to do about it if that is known.
func explain(err error) string {
	// An Event holds messageBytes, the policy's name among them, and the advice must
	// not be what is cut off.
	const nameBytes, adviceBytes, ending = 80, 400, "; the work then resumes by itself"
	message := oneLine(err)
	lacks := lacksIn(message)
	if len(lacks) == 0 {
		return message
	}
	return records.Clip(message, messageBytes-nameBytes-adviceBytes-len(ending)-len("...")*2-len(". ")) + ". " + records.Clip(lacks[0].advice(), adviceBytes) + ending
}

func reasonOf(message string, lacks []lack) string {
	switch {
	case strings.HasPrefix(message, loopPrefix):
		return reasonLoop
	case len(lacks) > 0:
		return lacks[0].reason
	}
	return reasonOther
}
