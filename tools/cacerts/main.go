// Command cacerts prints the CA certificates of Sluice's image, for deploy/Dockerfile.
package main

import (
	"log"
	"os"

	"sluice.dev/sluice/tools/packaging"
)

func main() {
	if _, err := os.Stdout.Write(packaging.Certificates()); err != nil {
		log.Fatal(err)
	}
}
