package certs

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"
)

// Options configure a Manager.
type Options struct {
	// Namespace, Service and WebhookURL say where the webhook is reached. They
	// have no flags here. WebhookURL may be empty.
	Namespace, Service, WebhookURL string
	// Validating and Mutating name the webhook configurations that get the bundle.
	Validating, Mutating []string

	CertFile, KeyFile, CAFile string
	SecretName                string
	ExternalSecret            bool
	CAValidity, Validity      time.Duration
	Overlap                   time.Duration
	CheckInterval             time.Duration

	ClientCAFile string
	ClientNames  []string
}

// AddFlags declares the flags, and sets their defaults.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	const year = 365 * 24 * time.Hour
	flags.StringVar(&o.CertFile, "tls-cert-file", "", "PEM serving certificate. Without it, Sluice issues its own and keeps it in a Secret.")
	flags.StringVar(&o.KeyFile, "tls-key-file", "", "PEM private key of --tls-cert-file.")
	flags.StringVar(&o.CAFile, "tls-ca-file", "", "PEM CA bundle that API servers verify --tls-cert-file with. Defaults to that file itself.")
	flags.StringVar(&o.SecretName, "tls-secret", "sluice-tls", "Secret, in Sluice's namespace, that holds the certificates.")
	flags.BoolVar(&o.ExternalSecret, "tls-secret-external", false, "Leave --tls-secret to another tool, such as cert-manager. Sluice never writes it, and waits for it if it is missing.")
	flags.DurationVar(&o.CAValidity, "tls-ca-validity", 5*year, "Lifetime of a CA that Sluice makes. It is renewed when a third is left.")
	flags.DurationVar(&o.Validity, "tls-cert-validity", year/4, "Lifetime of a serving certificate that Sluice issues. It is renewed when a third is left.")
	flags.DurationVar(&o.Overlap, "tls-ca-overlap", 10*time.Minute, "Wait between the steps of a CA renewal, for every API server and replica to catch up.")
	flags.DurationVar(&o.CheckInterval, "tls-check-interval", 5*time.Second, "How often certificate files are read, and expiry is checked.")
	flags.StringVar(&o.ClientCAFile, "client-ca-file", "", "PEM CA bundle. With it, --listen accepts only clients with a certificate from these CAs, which the API server must be set up to send.")
	flags.StringSliceVar(&o.ClientNames, "client-allowed-names", nil, "Names to accept in client certificates, as the common name or a DNS name. Without any, every certificate from --client-ca-file is accepted.")
}

func (o *Options) validate() error {
	switch {
	case (o.CertFile == "") != (o.KeyFile == ""):
		return errors.New("--tls-cert-file and --tls-key-file must be given together")
	case o.CAFile != "" && o.CertFile == "":
		return errors.New("--tls-ca-file needs --tls-cert-file and --tls-key-file")
	case o.ExternalSecret && o.CertFile != "":
		return errors.New("--tls-secret-external and --tls-cert-file exclude each other")
	case len(o.ClientNames) > 0 && o.ClientCAFile == "":
		return errors.New("--client-allowed-names needs --client-ca-file")
	case slices.Contains(o.ClientNames, ""):
		return errors.New("--client-allowed-names has an empty name")
	case o.CheckInterval <= 0 || o.Overlap <= 0:
		return errors.New("--tls-check-interval and --tls-ca-overlap must be positive")
	case o.Validity/3 <= o.CheckInterval:
		return errors.New("--tls-cert-validity must be over three times --tls-check-interval, or a certificate could expire unnoticed")
	case o.CAValidity/3 <= o.Overlap+2*o.CheckInterval:
		return errors.New("a third of --tls-ca-validity must exceed --tls-ca-overlap plus twice --tls-check-interval, or a CA could expire before it is replaced")
	}
	return nil
}

// hosts lists the names that the serving certificate must have.
func (o *Options) hosts() ([]string, error) {
	hosts := []string{o.Service + "." + o.Namespace + ".svc"}
	if o.WebhookURL == "" {
		return hosts, nil
	}
	u, err := url.Parse(o.WebhookURL)
	if err != nil || u.Hostname() == "" {
		return nil, fmt.Errorf("--webhook-url: %q is not a URL with a host", o.WebhookURL)
	}
	return append(hosts, strings.ToLower(u.Hostname())), nil
}
