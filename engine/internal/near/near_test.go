package near_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/berthproject/berth/engine/internal/near"
)

func TestSlipsAreToldFromOtherNames(t *testing.T) {
	for pair, want := range map[string]bool{
		"ondemand on-demand": true, "ON_DEMAND on-demand": true, "x86_64 amd64": true, "master control-plane": true, "True ": true,
		"sytem system": true, "paymnets payments": true, "pool-genral-1 pool-general-1": true, "us-east1-a us-east-1a": true,
		"m6i.2xlrage m6i.2xlarge": true, "m6i.2xlarge m6i.4xlarge": false, "m6i.2large m6i.2xlarge": false, "m5ad m5da": false,

		"us-east-1d us-east-1a": false, "arm64 amd64": false, "pool-7 pool-1": false, "cpu gpu": false, "ssd hdd": false,
		"m5.large m5.xlarge": false, "m5.large m5a.large": false, "team-a team-b": false, "eu-west eu-east": false,
		"NVIDIA-A100 NVIDIA-A10G": false, "prod non-prod": false, "true false": false, "gp2 gp3": false,
	} {
		if a, b, _ := strings.Cut(pair, " "); near.Name(a, b) != want || near.Name(b, a) != want {
			t.Errorf("%q and %q: want %t", a, b, want)
		}
	}
}

func TestTheNearestKeyWins(t *testing.T) {
	keys := []string{"topology.ebs.csi.aws.com/zone", "topology.kubernetes.io/region", "topology.kubernetes.io/zone"}
	if got, _ := near.Best("topology.kubernetes.io/zones", slices.Values(keys), near.Key); got != keys[2] {
		t.Errorf("got %q", got)
	}
}
