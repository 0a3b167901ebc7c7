package validate

import (
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// devices checks the kinds of dynamic resource allocation, as far as allocating relies on them.
func (c *checker) devices(object any) {
	switch o := object.(type) {
	case *resourcev1.ResourceSlice:
		c.slice(&o.Spec)
	case *resourcev1.DeviceClass:
		c.deviceSelectors(o.Spec.Selectors, specPath.Child("selectors"))
	case *resourcev1.ResourceClaim:
		c.deviceClaim(&o.Spec.Devices, specPath.Child("devices"))
	case *resourcev1.ResourceClaimTemplate:
		c.deviceClaim(&o.Spec.Spec.Devices, specPath.Child("spec", "devices"))
	}
}

func (c *checker) atMost(path *field.Path, count, most int) {
	if count > most {
		c.add(field.TooMany(path, count, most))
	}
}

func (c *checker) stated(path *field.Path, value string) {
	if value == "" {
		c.add(field.Required(path, ""))
	}
}

func (c *checker) slice(spec *resourcev1.ResourceSliceSpec) {
	c.stated(specPath.Child("driver"), spec.Driver)
	c.stated(specPath.Child("pool", "name"), spec.Pool.Name)
	c.atMost(specPath.Child("devices"), len(spec.Devices), resourcev1.ResourceSliceMaxDevices)
	if spec.NodeName == nil && spec.NodeSelector == nil && spec.AllNodes == nil && spec.PerDeviceNodeSelection == nil {
		c.add(field.Required(specPath, "exactly one of `nodeName`, `nodeSelector`, `allNodes`, `perDeviceNodeSelection` is required"))
	}
}

func (c *checker) deviceSelectors(selectors []resourcev1.DeviceSelector, path *field.Path) {
	c.atMost(path, len(selectors), resourcev1.DeviceSelectorsMaxSize)
	for i, selector := range selectors {
		if selector.CEL == nil {
			c.add(field.Required(path.Index(i).Child("cel"), ""))
		} else if len(selector.CEL.Expression) > resourcev1.CELSelectorExpressionMaxLength {
			c.add(field.TooLong(path.Index(i).Child("cel", "expression"), "", resourcev1.CELSelectorExpressionMaxLength))
		}
	}
}

func (c *checker) deviceClaim(claim *resourcev1.DeviceClaim, path *field.Path) {
	c.atMost(path.Child("requests"), len(claim.Requests), resourcev1.DeviceRequestsMaxSize)
	c.atMost(path.Child("constraints"), len(claim.Constraints), resourcev1.DeviceConstraintsMaxSize)
	for i, request := range claim.Requests {
		path := path.Child("requests").Index(i)
		c.stated(path.Child("name"), request.Name)
		c.atMost(path.Child("firstAvailable"), len(request.FirstAvailable), resourcev1.FirstAvailableDeviceRequestMaxSize)
		if (request.Exactly == nil) == (len(request.FirstAvailable) == 0) {
			c.add(field.Required(path, "exactly one of `exactly` or `firstAvailable` is required"))
		}
		if r := request.Exactly; r != nil {
			c.deviceRequest(r.DeviceClassName, r.Selectors, r.AllocationMode, r.Count, path.Child("exactly"))
		}
		for j, r := range request.FirstAvailable {
			c.deviceRequest(r.DeviceClassName, r.Selectors, r.AllocationMode, r.Count, path.Child("firstAvailable").Index(j))
		}
	}
	for i, constraint := range claim.Constraints {
		if (constraint.MatchAttribute == nil) == (constraint.DistinctAttribute == nil) {
			c.add(field.Required(path.Child("constraints").Index(i), "exactly one of `matchAttribute` or `distinctAttribute` is required"))
		}
	}
}

func (c *checker) deviceRequest(class string, selectors []resourcev1.DeviceSelector, mode resourcev1.DeviceAllocationMode, count int64, path *field.Path) {
	c.stated(path.Child("deviceClassName"), class)
	c.deviceSelectors(selectors, path.Child("selectors"))
	oneOf(c, path.Child("allocationMode"), mode, resourcev1.DeviceAllocationModeAll, resourcev1.DeviceAllocationModeExactCount)
	if mode == resourcev1.DeviceAllocationModeExactCount && count <= 0 {
		c.invalid(path.Child("count"), count, "must be greater than zero")
	}
}
