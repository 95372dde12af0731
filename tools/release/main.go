// Command release writes the image, the chart and install.yaml into dist/, and can push
// the first two. make dist and make push run it from the repository's root.
package main

import (
	"fmt"
	"log"
	"os"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/spf13/pflag"

	"sluice.dev/sluice/tools/packaging"
)

func main() {
	opts := packaging.Options{Deploy: os.DirFS("deploy")}
	pflag.StringVar(&opts.Version, "version", "dev", "the release's name, which is the image's tag")
	pflag.StringVar(&opts.Registry, "registry", "localhost", "where the image and the chart belong, as HOST or HOST/PATH")
	pflag.StringToStringVar(&opts.Servers, "server", nil, "a Linux server for the image, as ARCHITECTURE=FILE; repeat for each")
	push := pflag.Bool("push", false, "push the image and the chart, with the logins of Docker or Podman")
	pflag.Parse()
	opts.PinDigest = *push

	log.SetFlags(0)
	if err := run(opts, *push); err != nil {
		log.Fatal("release: ", err)
	}
}

func run(opts packaging.Options, push bool) error {
	release, err := packaging.Build(opts)
	if err != nil {
		return err
	}
	if push {
		if err := release.Push(remote.WithAuthFromKeychain(authn.DefaultKeychain)); err != nil {
			return err
		}
		fmt.Printf("Pushed %s and its chart. To install them:\n\n", release.Image)
		fmt.Printf("  helm install sluice %s --version %s -n sluice --create-namespace --wait\n\n", release.Chart, release.ChartVersion)
	}
	return release.Write("dist")
}
