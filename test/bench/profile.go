package main

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"os"
	"time"

	"github.com/google/pprof/profile"
	"golang.org/x/sync/errgroup"

	"sluice.dev/sluice/test/bench/workload"
)

// profileTime is how long each set is profiled. It gives about a thousand samples.
const profileTime = 10 * time.Second

// writeProfile writes the CPU profile of the webhook under all sets of policies, which
// guides the compiler's optimization.
func (r *rig) writeProfile(ctx context.Context, path string) error {
	sets, err := workload.Load("examples")
	if err != nil {
		return err
	}
	var profiles []*profile.Profile
	for _, set := range admissionSets(sets) {
		progress(set.name)
		err := r.withWebhook(ctx, func() error {
			one, err := r.profileUnder(ctx, set)
			profiles = append(profiles, one)
			return err
		}, "--profile")
		if err == nil {
			err = r.remove(ctx, set.policies)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", set.name, err)
		}
	}
	merged, err := profile.Merge(profiles)
	if err != nil {
		return err
	}
	// The compiler goes by functions and lines alone, so files and addresses are dropped.
	merged.Mapping = nil
	for _, location := range merged.Location {
		location.Mapping, location.Address = nil, 0
	}
	var file bytes.Buffer
	if err := merged.Compact().Write(&file); err != nil {
		return err
	}
	return os.WriteFile(path, file.Bytes(), 0o644)
}

// profileUnder installs a set, and profiles the webhook while it is loaded.
func (r *rig) profileUnder(ctx context.Context, set admissionSet) (taken *profile.Profile, _ error) {
	if err := r.enforce(ctx, set); err != nil {
		return nil, err
	}
	sluice, err := r.podWebhook(ctx)
	if err != nil {
		return nil, err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		_, err := load(ctx, sluice, set.want, profileTime)
		return err
	})
	group.Go(func() (err error) {
		taken, err = fetchProfile(ctx, r.webhook.HealthURL)
		return err
	})
	err = group.Wait()
	return taken, err
}

func fetchProfile(ctx context.Context, healthURL string) (*profile.Profile, error) {
	url := fmt.Sprintf("%s/debug/pprof/profile?seconds=%.0f", healthURL, profileTime.Seconds())
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, http.NoBody)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	return profile.Parse(response.Body)
}
