package engine_test

import (
	"reflect"
	"testing"

	"sluice.dev/sluice/pkg/engine"
	"sluice.dev/sluice/pkg/engine/internal/compiled"
)

func TestEveryRuleTypeRunsAtAdmissionOrInTheBackground(t *testing.T) {
	if len(engine.RuleTypes()) <= int(engine.MutateExisting) {
		t.Fatalf("RuleTypes() = %v, which lacks a type", engine.RuleTypes())
	}
	for _, ruleType := range engine.RuleTypes() {
		atAdmission := ruleType.Mutates() || ruleType.Validates()
		if atAdmission == ruleType.IsBackground() {
			t.Errorf("%s: at admission is %t, and so is in the background", ruleType, atAdmission)
		}
	}
}

// A field that only the public type has would be zero in every compiled rule.
func TestFrontEndsCanSetEveryFieldOfARule(t *testing.T) {
	setByEngine := map[string]bool{"Program": true, "Index": true, "Implied": true}
	for _, field := range reflect.VisibleFields(reflect.TypeFor[engine.Rule]()) {
		if !field.IsExported() || setByEngine[field.Name] {
			continue
		}
		if _, found := reflect.TypeFor[compiled.Rule]().FieldByName(field.Name); !found {
			t.Errorf("compiled.Rule lacks the field %s", field.Name)
		}
	}
}
