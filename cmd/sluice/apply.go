package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"sluice.dev/sluice/internal/cli/apply"
	"sluice.dev/sluice/internal/cli/plan"
	"sluice.dev/sluice/internal/registry"
	wgpolicy "sluice.dev/sluice/pkg/apis/wgpolicy/v1alpha2"
)

type applyOptions struct {
	apply.RunOptions
	ci        ciFlags
	inputs    apply.Inputs
	inCluster bool
	cluster   clusterFlags
	scope     apply.Cluster
	registry  registry.Options

	warnNoPass   bool
	warnExitCode int
}

// registryUsage describes --registry, which apply and test share.
const registryUsage = "Ask registries for the image metadata that policies look up. Signatures are fetched without this too."

// applyAliases are the other spellings of flags that Kyverno accepts.
var applyAliases = map[string]string{
	"resources":                 "resource",
	"exceptions":                "exception",
	"parameter-resources":       "parameter-resource",
	"crd-path":                  "crd-paths",
	"target-resources":          "target-resource",
	"exceptions-with-resources": "exceptions-within-resources",
}

// applyRefusals are Kyverno's flags that Sluice lacks, with what to do instead.
var applyRefusals = []refusal{
	{"generate-exceptions", "write exceptions from the results of --policy-report"},
	{"generated-exception-ttl", "write exceptions from the results of --policy-report"},
	{"concurrent", "kinds are listed one at a time"},
	{"batch-size", "lists are always read in pages"},
	{"continue-on-error", "a kind that cannot be listed is an error"},
	{"show-performance", "time the command instead"},
	{"http-payload", "Sluice runs no policies that authorize HTTP requests"},
	{"envoy-payload", "Sluice runs no policies that authorize Envoy's requests"},
}

func newApplyCommand() *cobra.Command {
	o := applyOptions{registry: registry.CommandLineOptions()}
	cmd := &cobra.Command{
		Use:   "apply POLICY... {--resource PATH | --json PATH | --cluster}",
		Short: "Show what policies would make of resources",
		Long: `Apply evaluates policies on resources, and prints the violations, the mutated
resources and the generated ones. A path is a file, a directory, or - for standard
input, and policies may come from a Git URL. Otherwise it uses the network only with
--cluster or --registry, and to verify images. It never writes to a cluster.

The exit code is 1 if a rule fails or errs, or if an input is invalid.`,
		Example: `  sluice apply policies/ -r pod.yaml
  sluice apply policy.yaml -r pod.yaml --explain
  helm template ./chart | sluice apply policies/ -r - --audit-warn --table
  sluice apply terraform-policy.yaml --json plan.json
  sluice apply policies/ --cluster -n shop --policy-report`,
		RunE: o.ci.around(o.run),
	}
	o.addFlags(cmd.Flags())
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("output-format", cobra.FixedCompletions([]string{"yaml", "json"}, cobra.ShellCompDirectiveNoFileComp)))
	return cmd
}

func (o *applyOptions) addFlags(flags *pflag.FlagSet) {
	in := &o.inputs
	flags.StringSliceVarP(&in.Resources, "resource", "r", nil, "Paths of the resources, or with --cluster their names.")
	flags.StringSliceVar(&in.Payloads, "json", nil, "Files of one JSON or YAML document each, for the policies in JSON mode.")
	flags.StringSliceVarP(&in.Exceptions, "exception", "e", nil, "Paths of PolicyExceptions.")
	flags.BoolVar(&in.ExceptionsInPolicies, "exceptions-within-policies", false, "Honour the PolicyExceptions among the policies.")
	flags.BoolVar(&in.ExceptionsInResources, "exceptions-within-resources", false, "Honour the PolicyExceptions among the resources.")
	flags.StringSliceVar(&in.Targets, "target-resource", nil, "Paths of objects that rules can patch, clone or look up, and that are not judged.")
	flags.StringSliceVar(&in.Params, "parameter-resource", nil, "Paths of the params that the bindings of Kubernetes' own admission policies refer to.")
	flags.StringSliceVar(&in.Definitions, "crd-paths", nil, "Paths of CustomResourceDefinitions, which give kinds their scope and plural.")
	flags.StringVarP(&in.ValuesFile, "values-file", "f", "", "Values file, with variables and namespace labels.")
	flags.StringSliceVarP(&in.Variables, "set", "s", nil, "Variables as key=value, in place of --values-file.")
	flags.StringVar(&in.ContextFile, "context-file", "", "Context file, with the objects and image metadata that policies look up.")
	flags.StringVarP(&in.UserFile, "userinfo", "u", "", "UserInfo file, which describes the requester.")

	flags.BoolVar(&in.Registry, "registry", false, registryUsage)
	o.registry.AddTUFFlags(flags)

	flags.BoolVarP(&o.inCluster, "cluster", "c", false, "Read the resources from a cluster.")
	flags.StringVarP(&o.scope.Namespace, "namespace", "n", "", "Read only this namespace, for --cluster.")
	flags.BoolVar(&o.scope.ClusterWide, "cluster-wide-resources", false, "Read only cluster-wide resources, for --cluster.")
	o.cluster.addFlags(flags)

	flags.BoolVar(&in.Explain, "explain", false, "Say why each rule matched or not, what its variables were, and which field failed.")
	flags.StringVarP(&o.Path, "output", "o", "", "Write mutated and generated objects to this .yaml file or directory.")
	flags.BoolVarP(&o.Piped, "stdin", "i", false, "Leave out the banner and the headings of objects.")
	flags.BoolVarP(&o.Table, "table", "t", false, "Print the results as a table.")
	flags.BoolVar(&o.Detailed, "detailed-results", false, "Add messages to the table.")
	flags.BoolVar(&o.NoColour, "remove-color", false, "Use no colour, even on a terminal.")
	flags.BoolVarP(&o.Report, "policy-report", "p", false, "Print a policy report, and nothing else, on standard output.")
	flags.StringVar(&o.ReportFormat, "output-format", "yaml", "Format of the report: yaml or json.")
	flags.BoolVar(&o.KyvernoNames, "kyverno-names", false, "Name kyverno as the source of the report's results.")

	flags.BoolVar(&in.AuditWarn, "audit-warn", false, "Count violations of Audit rules as warnings.")
	flags.IntVar(&o.warnExitCode, "warn-exit-code", 0, "Exit code for a run with warnings, and no failure or error.")
	flags.BoolVar(&o.warnNoPass, "warn-no-pass", false, "Exit with --warn-exit-code if no rule passed.")
	flags.BoolVar(&o.KeepGoing, "continue-on-fail", false, "Go on after a resource that cannot be evaluated, and count it as an error.")

	o.ci.addFlags(flags, applyRefusals...)
	flags.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		if usual, found := applyAliases[name]; found {
			name = usual
		}
		return pflag.NormalizedName(name)
	})
}

func (o *applyOptions) checkFlags() error {
	switch in := &o.inputs; {
	case len(in.Policies) == 0:
		return errors.New("give the path of at least one policy")
	case len(in.Resources)+len(in.Payloads) == 0 && !o.inCluster:
		return errors.New("give --resource, --json or --cluster")
	case in.ContextFile != "" && o.inCluster:
		return errors.New("give either --context-file or --cluster, not both")
	case in.ValuesFile != "" && len(in.Variables) > 0:
		return errors.New("give either --values-file or --set, not both")
	case o.ReportFormat != "yaml" && o.ReportFormat != "json":
		return fmt.Errorf("--output-format must be yaml or json, not %q", o.ReportFormat)
	case o.warnExitCode < 0 || o.warnExitCode > 255:
		return fmt.Errorf("--warn-exit-code must be from 0 to 255, not %d", o.warnExitCode)
	}
	return nil
}

func (o *applyOptions) run(cmd *cobra.Command, policies []string) (err error) {
	o.inputs.Policies, o.inputs.Stdin = policies, cmd.InOrStdin()
	if err := o.checkFlags(); err != nil {
		return err
	}
	if o.inputs.Policies, err = o.ci.clones.Resolve(cmd.Context(), policies); err != nil {
		return err
	}
	if o.inCluster {
		if o.scope.Client, err = o.cluster.client(); err != nil {
			return err
		}
		o.inputs.Cluster = &o.scope
		o.registry.Login.Cluster = o.scope.Client.Typed().CoreV1()
		o.registry.Login.Namespace = plan.Installation
	}
	images, err := registry.New(o.registry)
	if err != nil {
		return err
	}
	defer images.Close()
	o.inputs.Images = images
	job, err := apply.Load(cmd.Context(), o.inputs)
	o.ci.removeClones(cmd)
	if err != nil {
		return err
	}
	for _, name := range []string{"namespace", "cluster-wide-resources", "kubeconfig", "context"} {
		if cmd.Flags().Changed(name) && !o.inCluster {
			cmd.PrintErrf("Warning: --%s has no effect without --cluster\n", name)
		}
	}
	o.Rename = o.ci.clones.Rename
	summary, err := job.Run(cmd.Context(), o.RunOptions, cmd.OutOrStdout(), cmd.ErrOrStderr())
	if err != nil {
		return err
	}
	return o.exit(summary)
}

func (o *applyOptions) exit(summary wgpolicy.Summary) error {
	switch {
	case summary.Fail > 0:
		return fmt.Errorf("found %d violation(s)", summary.Fail)
	case summary.Error > 0:
		return fmt.Errorf("found %d error(s)", summary.Error)
	case o.warnExitCode == 0:
		return nil
	case summary.Warn > 0:
		return &exitError{o.warnExitCode, fmt.Errorf("found %d warning(s)", summary.Warn)}
	case summary.Pass == 0 && o.warnNoPass:
		return &exitError{o.warnExitCode, errors.New("no rule passed")}
	}
	return nil
}
