package status

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/internal/cli/output"
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
)

var (
	// advice matches the remedy that ends the message for a missing kind, namespace or right.
	advice = regexp.MustCompile(`\. ((?:Install the CRD|Create the namespace|Grant it) .*; the work then resumes by itself)$`)
	// objectName matches a word that may be the name of an object.
	objectName = regexp.MustCompile(`[\w.-]*\w`)
)

// causeOf returns what the messages of failures with one cause have in common. That is
// the remedy if there is one, and otherwise the text without the names that come from the trigger.
func causeOf(message string, trigger sluicev1.ObjectReference) string {
	if found := advice.FindStringSubmatch(message); found != nil {
		return found[1]
	}
	return objectName.ReplaceAllStringFunc(message, func(word string) string {
		for _, own := range []string{trigger.Name, trigger.Namespace, string(trigger.UID)} {
			if own != "" && strings.Contains("-"+word+"-", "-"+own+"-") {
				return "*"
			}
		}
		return word
	})
}

// unreadyLines returns a line for each reason why policies are not ready.
func (s printer) unreadyLines() (lines []string) {
	var messages []string
	names := map[string][]string{}
	for _, p := range s.Policies {
		if p.Ready == metav1.ConditionTrue {
			continue
		}
		if !slices.Contains(messages, p.Message) {
			messages = append(messages, p.Message)
		}
		names[p.Message] = append(names[p.Message], s.name(p.Key))
	}
	for _, message := range messages {
		lines = append(lines, fmt.Sprintf("%s: %s", s.colour.Red(output.Printable(strings.Join(names[message], ", "))), output.Printable(message)))
	}
	return lines
}
