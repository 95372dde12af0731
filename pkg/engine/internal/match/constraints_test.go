package match

import (
	"testing"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"sluice.dev/sluice/pkg/engine/internal/build"
)

func TestMalformedResourcesAreRefused(t *testing.T) {
	for name, valid := range map[string]bool{"pods": true, "pods/exec": true, "*/*": true, "": false, "/exec": false, "*/*/": false} {
		var rule registrationv1.NamedRuleWithOperations
		rule.Resources = []string{name}
		var b build.Builder
		compileResourceRules(&b, []registrationv1.NamedRuleWithOperations{rule}, field.NewPath("rules"))
		if valid != (len(b.Errors) == 0) || !valid && b.Errors[0].Field != "rules[0].resources[0]" {
			t.Errorf("%q gives %v", name, b.Errors)
		}
	}
}
