package telemetry

import (
	"log/slog"
	"strings"
	"testing"
)

func TestValuesThatAreNotUnderstoodStopNothing(t *testing.T) {
	variables := []string{"OTEL_RESOURCE_ATTRIBUTES", "OTEL_TRACES_EXPORTER", "OTEL_METRICS_EXPORTER"}
	for _, variable := range variables {
		t.Setenv(variable, "nonsense")
	}
	t.Setenv("OTEL_SDK_DISABLED", "")
	for _, signal := range []string{"", "TRACES_", "METRICS_"} { // so that nothing is sent
		t.Setenv("OTEL_EXPORTER_OTLP_"+signal+"ENDPOINT", "")
	}
	var log strings.Builder
	signals, err := Start(t.Context(), "test", slog.New(slog.NewTextHandler(&log, nil)))
	if err != nil {
		t.Fatal(err)
	}
	signals.Close()
	for _, variable := range variables {
		if !strings.Contains(log.String(), variable) {
			t.Errorf("no warning names %s:\n%s", variable, &log)
		}
	}
}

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
		endpoint + "TRACES_EXPORTER=prometheus":                  {"warns " + overHTTP, overHTTP},
		"TRACES_EXPORTER=zipkin METRICS_EXPORTER=console,otlp":   {"warns ", "warns " + overHTTP},
		endpoint + "EXPORTER_OTLP_PROTOCOL=http/json":            {"warns " + overHTTP, "warns " + overHTTP},
	} {
		environment := map[string]string{}
		for setting := range strings.FieldsSeq(variables) {
			name, value, _ := strings.Cut(setting, "=")
			environment["OTEL_"+name] = value
		}
		for i, signal := range []string{"TRACES", "METRICS"} {
			var warned string
			protocol := protocolOf(signal, func(name string) string { return environment[name] }, func(error) { warned = "warns " })
			if got := warned + protocol; got != want[i] {
				t.Errorf("with %q, %s is %q, want %q", variables, signal, got, want[i])
			}
		}
	}
}
