// Judge is kube-scheduler behind its standard streams, for the parity run. Each .mod
// file here builds it as an older version: see `make parity-versions`.
package main

import (
	"log"
	"os"

	"github.com/berthproject/berth/test/internal/peer"
)

func main() {
	if err := peer.Serve(os.Stdin, os.Stdout); err != nil {
		log.Fatal(err)
	}
}
