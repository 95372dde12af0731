package offline

import (
	"context"
	"errors"
	"fmt"
	"io"

	"sluice.dev/sluice/internal/policy/manifest"
	"sluice.dev/sluice/pkg/engine"
)

// Payload is a document of any shape, for policies in JSON mode.
type Payload struct {
	Name  string
	Value any
}

// ReadPayload reads a file, or stdin for "-", that holds one JSON or YAML document.
func ReadPayload(path string, stdin io.Reader) (Payload, error) {
	name, data, err := manifest.Load(path, stdin)
	if err != nil {
		return Payload{}, err
	}
	values, err := manifest.ParseValues(name, data)
	if err != nil {
		return Payload{}, err
	}
	if len(values) != 1 {
		return Payload{}, &manifest.Error{Path: name, Err: fmt.Errorf("a payload is one document, and this file has %d", len(values))}
	}
	switch values[0].(type) {
	case map[string]any, []any:
		return Payload{name, values[0]}, nil
	default: // any text is a YAML string
		return Payload{}, &manifest.Error{Path: name, Err: errors.New("a payload must be an object or an array, in JSON or YAML")}
	}
}

// EvaluatePayload returns an evaluation for each policy that judges payloads.
func (e *Evaluator) EvaluatePayload(ctx context.Context, payload Payload) (evaluations []Evaluation, _ error) {
	p := e.newRun()
	for _, policy := range e.Library.Policies {
		if !policy.JudgesPayloads() {
			continue
		}
		p.current = Evaluation{Policy: policy, Phase: Validate}
		if err := p.validateJSON(ctx, payload.Value); err != nil {
			return evaluations, fmt.Errorf("policy %s: %w", policy.Key, err)
		}
		evaluations = append(evaluations, p.current)
	}
	return evaluations, ctx.Err()
}

func (p *evaluationRun) validateJSON(ctx context.Context, document any) error {
	request, err := engine.NewPayloadRequest(document, nil)
	if err != nil {
		return err
	}
	if p.Explain {
		request.OnStep(p.explain)
	}
	if p.current.Policy.Program.Deletion != nil {
		return p.judgeDeletion(ctx, request)
	}
	response, err := p.engine.Validate(ctx, p.current.Policy.set, request)
	p.add(response.Results...)
	return err
}
