package cleanup

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

var created = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

func TestExpiry(t *testing.T) {
	for value, want := range map[string]time.Time{
		"0":                  created,
		"90m":                created.Add(90 * time.Minute),
		"1.5h":               created.Add(90 * time.Minute),
		"10min":              created.Add(10 * time.Minute),
		"3hr":                created.Add(3 * time.Hour),
		"2D":                 created.AddDate(0, 0, 2),
		"2days":              created.AddDate(0, 0, 2),
		"1w3d":               created.AddDate(0, 0, 10),
		"2031-04-09":         time.Date(2031, 4, 9, 0, 0, 0, 0, time.UTC),
		"2031-04-09T173000Z": time.Date(2031, 4, 9, 17, 30, 0, 0, time.UTC),
	} {
		if got, err := expiry(value, created); err != nil || !got.Equal(want) {
			t.Errorf("%s expires at %v, %v; want %v", value, got, err, want)
		}
	}
}

func TestUnclearValuesNeverExpire(t *testing.T) {
	for _, value := range []string{
		"", "30", "1M", "P1M", "1h30M", "1.5d", "1y6m", "1mo", "10ay", "1d12", "1d-12h", "d", "never",
		"2031-02-30", "2031-04-09T1730Z", "20310409", "106752d", "15250w15250w", "99999999999999999999s",
	} {
		if got, err := expiry(value, created); err == nil {
			t.Errorf("%q expires at %v", value, got)
		}
	}
}

func TestTermsAddUpAndNoTextIsDropped(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		weeks, days, minutes := random.IntN(500), random.IntN(500), random.IntN(500)
		text := fmt.Sprintf("%dw%dd%dm", weeks, days, minutes)
		want := created.AddDate(0, 0, 7*weeks+days).Add(time.Duration(minutes) * time.Minute)
		if got, err := expiry(text, created); err != nil || !got.Equal(want) {
			t.Fatalf("%s expires at %v, %v; want %v", text, got, err, want)
		}
		at := random.IntN(len(text) + 1)
		damaged := text[:at] + string(".-_yM"[random.IntN(5)]) + text[at:]
		if got, err := expiry(damaged, created); err == nil {
			t.Fatalf("%s expires at %v", damaged, got)
		}
	}
}

func TestMissingRights(t *testing.T) {
	granted := grants{
		{APIGroups: []string{""}, Resources: []string{"pods"}, Verbs: []string{"list", "delete"}},
		{APIGroups: []string{""}, Resources: []string{"secrets"}, Verbs: []string{"*"}, ResourceNames: []string{"one"}},
		{APIGroups: []string{"batch"}, Resources: []string{"*"}, Verbs: []string{"*"}},
	}
	for resource, want := range map[string][]string{
		"pods":       {"watch"},
		"secrets":    {"list", "watch", "delete"},
		"pods.other": {"list", "watch", "delete"},
		"jobs.batch": nil,
	} {
		if got := granted.missingForLabel(schema.ParseGroupResource(resource)); !slices.Equal(got, want) {
			t.Errorf("%s lacks %v, want %v", resource, got, want)
		}
	}
}
