package pass

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"sluice.dev/sluice/internal/work/apply"
	"sluice.dev/sluice/internal/work/fate"
	"sluice.dev/sluice/pkg/engine"
)

// largeStep returns a step whose generation needs a slot, and a function that runs a step as a pass.
func largeStep(w *world) (Step, *engine.Set, func(Step) Result) {
	w.runner.Engine = engine.New(w.cluster, engine.Options{GenerationSlots: engine.NewGenerationSlots(64 << 20)})
	rule := fmt.Sprintf(classicRuleManifest, "one", true, false, "a-")
	rule = strings.Replace(rule, "from: rule", `from: "{{ request.object.data.text }}"`, 1)
	policy := &unstructured.Unstructured{}
	w.must(yaml.Unmarshal(fmt.Appendf(nil, classicManifest, rule), policy))
	program, err := w.runner.Engine.Compile(policy)
	w.must(err)
	trigger := configMap("in", "t", map[string]any{"target": "x", "text": strings.Repeat("a", 5<<20)})
	trigger.SetUID("t")
	request, err := engine.NewRequest(engine.Input{Operation: "CREATE", Object: trigger})
	w.must(err)
	set := engine.NewSet(program)
	step := Step{Rule: program.Rules[0], Trigger: engine.Ref(apply.ReferenceTo(trigger)), Request: request, Detached: true, Reason: fate.TriggerChanged}
	return step, set, func(step Step) Result {
		ctx, cancel := context.WithTimeout(w.t.Context(), time.Minute)
		defer cancel()
		return w.runner.Begin(Options{Key: keyOf(classicPolicy, "t"), Set: set}).Run(ctx, step)
	}
}

func TestAStepFreesItsSlot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		step, _, run := largeStep(newWorld(t))
		for range 2 {
			if result := run(step); result.Err != nil || len(result.Changes) != 1 {
				t.Fatalf("got %d changes and error %v", len(result.Changes), result.Err)
			}
		}
	})
}

// A retraction renders the rule to find objects that are in no inventory. If it
// succeeded without a rendering, they would stay for ever.
func TestAStepWithoutASlotIsTriedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		step, set, run := largeStep(w)
		holder := w.runner.Engine.NewTask(t.Context(), set, step.Rule, step.Request)
		defer holder.Release()
		w.must(holder.Generate().Err)
		for _, step.Action = range []Action{Apply, Retract} {
			if result := run(step); !errors.Is(result.Err, engine.ErrNoSlot) || len(result.Changes) > 0 {
				t.Errorf("action %d: got %d changes and error %v", step.Action, len(result.Changes), result.Err)
			}
		}
	})
}
