package check

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
)

func TestTranslateFlags(t *testing.T) {
	for name, c := range map[string]struct {
		args string
		want Settings
	}{
		"what equals Sluice's defaults needs no flag": {
			args: "--omitEvents=PolicyApplied,PolicySkipped --enablePolicyException=false --exceptionNamespace=x --webhookTimeout=10 --v=2 --openreportsEnabled=false " +
				"--backgroundScanInterval=1h --enableReporting=validate,mutate,mutateExisting,imageVerify,generate --protectManagedResources=false",
		},
		"each way to write a flag": {
			args: "--enablePolicyException -webhookTimeout 15 --backgroundScan=true --backgroundScan=false",
			want: Settings{Flags: []string{"--scan=false", "--webhook-timeout=15s", "--exception-namespace=*", "--omit-events=PolicyApplied"}},
		},
		"reports of openreports.io": {
			args: "--omitEvents=PolicySkipped --openreportsEnabled",
			want: Settings{Flags: []string{"--report-api=openreports.io"}},
		},
		"registries": {
			args: "--omitEvents=PolicySkipped --imagePullSecrets=a,ci/b --registryCredentialHelpers=default,amazon " +
				"--imageVerifyCacheTTLDuration=5m --imageVerifyCacheEnabled=false --enableTuf --tufMirror=https://tuf.test",
			want: Settings{
				Flags: []string{"--registry-secrets=a,b", "--registry-logins=amazon,default", "--image-cache-ttl=0", "--tuf-mirror=https://tuf.test"},
				Notes: []Note{{"--imagePullSecrets", "copy these Secrets to Sluice's namespace: a,ci/b"}},
			},
		},
		"what is not carried over is named": {
			args: "--omitEvents=PolicySkipped --protectManagedResources=true --novel=1 --policyReports=maybe",
			want: Settings{Notes: []Note{
				{"--novel", "no equivalent"}, {"--policyReports", `left out: "maybe" is neither true nor false`}, {"--protectManagedResources", "no equivalent"},
			}},
		},
	} {
		var got Settings
		got.translateFlags(parseFlags(corev1.Container{Args: strings.Fields(c.args)}))
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s: -want +got:\n%s", name, diff)
		}
	}
}
