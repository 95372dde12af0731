package offline

import (
	"context"

	"sluice.dev/sluice/pkg/engine"
)

// judgeResource asks whether the current policy would delete the resource. No request
// is made for that, so the operation and the user of a test play no part.
func (p *evaluationRun) judgeResource(ctx context.Context) error {
	mocks, _ := p.Values.mocks(p.current.Policy.Key, p.object.GetName())
	mocks.Live = p.Live
	request, err := engine.NewRequest(engine.Input{Object: p.object, Mocks: mocks})
	if err != nil {
		return err
	}
	if p.Explain {
		request.OnStep(p.explain)
	}
	return p.judgeDeletion(ctx, request)
}

// judgeDeletion adds a pass for what would be deleted, and a failure for what matches and would stay.
func (p *evaluationRun) judgeDeletion(ctx context.Context, request *engine.Request) error {
	policy := p.current.Policy
	result, matched, err := p.engine.JudgeDeletion(ctx, policy.set, policy.Program, request)
	if result.Status == engine.Skip { // Kyverno's suites expect a failure for what an exception spares
		result.Status = engine.Fail
	}
	if matched {
		p.add(result)
	}
	return err
}
