package shadow

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/pkg/engine"
)

// ReadOnly returns the cluster as policies and GlobalContextEntries see it in
// shadow mode.
func ReadOnly(client *cluster.Client, l *Log) cluster.ReadOnly {
	return cluster.ReadOnly{Client: client, ReadServices: true, Withheld: l.answerPost}
}

// answerPost notes a POST that was not sent. One to the API server gets its own
// body back, since shadow mode lacks the rights for a dry run. One to a service
// fails, since its reply cannot be guessed.
func (l *Log) answerPost(ctx context.Context, call engine.Call) (engine.Reply, error) {
	if call.URL != "" {
		var host string // the rest may hold a credential
		if target, err := url.Parse(call.URL); err == nil {
			host = target.Host
		}
		l.note(ctx, post, "host", host)
		return engine.Reply{}, fmt.Errorf("%w: shadow mode sends no %s to a service", engine.ErrRefused, call.Method)
	}
	if err := cluster.CheckPost(call); err != nil {
		return engine.Reply{}, err
	}
	path, _, _ := strings.Cut(call.Path, "?")
	l.note(ctx, post, "path", path)
	return engine.Reply{StatusCode: http.StatusCreated, Body: call.Body}, nil
}
