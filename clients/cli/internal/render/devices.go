package render

import (
	"fmt"
	"strings"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

// devicesOf lists a pod's devices, after a space. A pool is named unless it is the node's.
func devicesOf(d *berthv1.Decision) string {
	var names []string
	for _, device := range d.GetDevices() {
		names = append(names, strings.TrimPrefix(device.GetPool()+"/"+device.GetDevice(), d.GetNode()+"/"))
	}
	if names == nil {
		return ""
	}
	return " (" + strings.Join(names, ", ") + ")"
}

func strandedRemark(s *berthv1.StrandedDevices) string {
	what := fmt.Sprintf("%d %s", s.GetDevices(), s.GetResource())
	if class, ofClass := strings.CutPrefix(s.GetResource(), "deviceclass.resource.kubernetes.io/"); ofClass {
		what = count(int(s.GetDevices()), "device") + " of class " + class
	}
	return fmt.Sprintf("Free but stranded: %s, on %s short of %s.", what, count(s.GetNodes(), "node"), strings.Join(s.GetLacking(), " or "))
}
