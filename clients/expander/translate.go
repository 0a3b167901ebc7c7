package expander

import (
	"errors"
	"fmt"
	"strconv"

	"google.golang.org/protobuf/encoding/protowire"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/proto/grpcplugin"
)

// translate makes an offer of each option, in order. All are asked to place the
// pods of all, so that their counts can be compared. Each pod takes the place of
// the pending one of its name in the inventory, which need not have seen it yet.
func translate(request *grpcplugin.BestOptionsRequest, prices prices) (*berthv1.RankOffersRequest, error) {
	question := &berthv1.RankOffersRequest{View: &berthv1.View{WithoutPlanned: true}, Workload: new(berthv1.Workload), Admitted: true}
	nodes := request.GetNodeMap()
	if len(nodes) == 0 {
		nodes = request.GetNodeBytesMap()
	}
	seen := map[string]bool{}
	for i, option := range request.GetOptions() {
		group := option.GetNodeGroupId()
		template, err := templateOf(nodes[group], "option-"+strconv.Itoa(i), group, prices)
		if err != nil {
			return nil, fmt.Errorf("the template of %s: %w", group, err)
		}
		question.Offers = append(question.Offers, &berthv1.Offer{Template: encoded(group, "Node", template), Count: option.GetNodeCount()})

		pods := option.GetPod()
		if len(pods) == 0 {
			pods = option.GetPodBytes()
		}
		for _, pod := range pods {
			if !seen[string(pod)] { // Kubernetes always encodes one object the same way
				seen[string(pod)] = true
				question.Workload.Manifests = append(question.Workload.Manifests, encoded("a pod of "+group, "Pod", pod))
			}
		}
	}
	if len(seen) == 0 {
		return nil, errors.New("the options have no pods")
	}
	return question, nil
}

// metadataField is its number in every Kubernetes object.
const metadataField = 1

// templateOf prices a node and renames it. The autoscaler makes its name and hostname
// from the group's id, which can be a URL, and Berth would refuse them.
func templateOf(data []byte, name, group string, prices prices) ([]byte, error) {
	if len(data) == 0 {
		return nil, errors.New("none was sent")
	}
	// The server decodes the rest within its limits. A quantity such as
	// 1e-1000000000 would tie up a core.
	var node metav1.PartialObjectMetadata
	if err := node.Unmarshal(data); err != nil {
		return nil, err
	}
	node.Name = name
	delete(node.Labels, corev1.LabelHostname)
	if price, ok := prices.of(group, node.Labels[corev1.LabelInstanceTypeStable]); ok {
		metav1.SetMetaDataAnnotation(&node.ObjectMeta, "berth/price", strconv.FormatFloat(price, 'g', -1, 64))
	}
	template, err := node.Marshal()
	if err != nil {
		return nil, err
	}
	for len(data) > 0 {
		field, _, size := protowire.ConsumeField(data)
		if size < 0 {
			return nil, protowire.ParseError(size)
		}
		if field != metadataField {
			template = append(template, data[:size]...)
		}
		data = data[size:]
	}
	return template, nil
}

func encoded(name, kind string, data []byte) *berthv1.Manifest {
	return &berthv1.Manifest{Name: name, Content: &berthv1.Manifest_Protobuf{Protobuf: &berthv1.EncodedObject{Kind: kind, Data: data}}}
}
