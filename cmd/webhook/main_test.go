package main

import (
	"strings"
	"testing"
)

func TestBadFlags(t *testing.T) {
	for args, want := range map[string]string{
		"serve":                      `unexpected argument "serve"`,
		"--max-body-bytes=-1":        "--max-body-bytes must not be negative",
		"--max-connections=0":        "--max-connections must be positive",
		"--max-expression-depth=513": "--max-expression-bytes and --max-expression-depth cannot be raised",
		"--event-qps=NaN":            "--event-qps must be a number",
		"--drain-timeout=-1s":        "--drain-timeout must not be negative",
		"--namespace=*":              `--namespace "*": `,
		"--log-level=loud":           `--log-level must be error, info, debug or 0 to 7, not "loud"`,
		"--log-level=8":              `--log-level must be error, info, debug or 0 to 7, not "8"`,
		"--log-format=xml":           `--log-format must be json or text, not "xml"`,
		"--no-such-flag=anything":    "unknown flag: --no-such-flag",
	} {
		o, err := parseFlags([]string{args})
		if err == nil {
			_, err = newLogger(&strings.Builder{}, o.log)
		}
		if err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", args, err, want)
		}
	}
}

func TestSharedFlagsReachEveryPart(t *testing.T) {
	t.Setenv("POD_NAMESPACE", "policy")
	o, err := parseFlags(strings.Fields("--kubeconfig=k --listen=:1 --webhook-url=https://host --kyverno-names --exception-namespace=* --omit-events="))
	if err != nil {
		t.Fatal(err)
	}
	for _, namespace := range []string{o.background.Namespace, o.certs.Namespace, o.dispatch.Namespace, o.replica.Namespace, o.webhooks.Namespace} {
		if namespace != "policy" {
			t.Errorf("a part has the namespace %q", namespace)
		}
	}
	if o.certs.WebhookURL != "https://host" || o.certs.Service != "sluice" || o.replica.Listen != ":1" || !o.events.KyvernoNames || !o.webhooks.KyvernoNames {
		t.Errorf("got %+v", o)
	}
}
