package telemetry

import (
	"strings"
	"testing"
)

func TestWhatTheVariablesAskFor(t *testing.T) {
	const endpoint = "EXPORTER_OTLP_ENDPOINT=http://collector.example "
	for variables, want := range map[string][2]string{ // traces and metrics
		"": {"", ""},
		"SERVICE_NAME=a TRACES_SAMPLER=always_on": {"", ""},
		"EXPORTER_OTLP_PROTOCOL=grpc":             {"", ""},
		endpoint:                                  {overHTTP, overHTTP},
		"EXPORTER_OTLP_TRACES_ENDPOINT=http://collector.example": {overHTTP, ""},
		"METRICS_EXPORTER=prometheus,OTLP":                       {"", overHTTP},
		endpoint + "EXPORTER_OTLP_PROTOCOL=grpc":                 {overGRPC, overGRPC},
		endpoint + "EXPORTER_OTLP_METRICS_PROTOCOL=grpc":         {overHTTP, overGRPC},
		endpoint + "TRACES_EXPORTER=none":                        {"", overHTTP},
		endpoint + "METRICS_EXPORTER=prometheus":                 {overHTTP, ""},
		endpoint + "SDK_DISABLED=TRUE":                           {"", ""},
		endpoint + "TRACES_EXPORTER=prometheus":                  {"refused", overHTTP},
		endpoint + "EXPORTER_OTLP_PROTOCOL=http/json":            {"refused", "refused"},
	} {
		environment := map[string]string{}
		for setting := range strings.FieldsSeq(variables) {
			name, value, _ := strings.Cut(setting, "=")
			environment["OTEL_"+name] = value
		}
		for i, signal := range []string{"TRACES", "METRICS"} {
			got, err := protocolOf(signal, func(name string) string { return environment[name] })
			if err != nil {
				got = "refused"
			}
			if got != want[i] {
				t.Errorf("with %q, %s is %q, want %q", variables, signal, got, want[i])
			}
		}
	}
}
