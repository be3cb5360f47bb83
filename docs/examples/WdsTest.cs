// wdsmock for xUnit 2 and 3, on .NET 6 and later. Copy this file into your test project, and derive from WdsTest.
// It uses the server at WDS_URL, or else starts `wdsmock`, which reads its WDSMOCK_* variables.
#nullable enable
using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.IO;
using System.Linq;
using System.Net.Http;
using System.Text.Json;
using System.Text.Json.Nodes;
using Xunit;
using Xunit.Abstractions;

namespace Xunit.Abstractions { } // only xUnit 2 has it

/// <summary>Each test gets a tenant. Give Url or Server to the code under test.</summary>
public abstract class WdsTest : IDisposable
{
    static readonly HttpClient Http = new(new HttpClientHandler { UseProxy = false });
    static readonly Lazy<string> Root = new(() =>
        Environment.GetEnvironmentVariable("WDS_URL") is { Length: > 0 } url ? url.TrimEnd('/') : Start());
    static Process? shell;
    readonly ITestOutputHelper output;

    protected WdsTest(ITestOutputHelper output) => this.output = output;

    protected string Tenant { get; } = Guid.NewGuid().ToString("N");
    protected string Url => $"{Root.Value}/t/{Tenant}";
    protected string Server => "wds://" + Url.Split("://")[1] + (Url.StartsWith("https") ? "?https=true" : "");
    /// <summary>Rules whose findings do not fail the test.</summary>
    protected HashSet<string> Allowed { get; } = new();

    // The shell ends the server when its stdin closes, which is when this process ends in any way.
    static string Start()
    {
        const string script = "wdsmock serve --port 0 & exec >&-; read line; kill $!";
        shell = Process.Start(new ProcessStartInfo("sh")
            { ArgumentList = { "-c", script }, RedirectStandardInput = true, RedirectStandardOutput = true })!;
        return shell.StandardOutput.ReadLine()?.Split(' ').Last()
            ?? throw new InvalidOperationException("wdsmock did not start; run `wdsmock serve` to see why");
    }

    protected JsonNode Control(string path, string? body = null, string? method = null)
    {
        using var request = new HttpRequestMessage(new(method ?? (body is null ? "GET" : "POST")), $"{Url}/_mock/{path}");
        request.Content = body is null ? null : new StringContent(body, null, "application/yaml"); // JSON is YAML too
        request.Headers.Authorization = new("Bearer", Environment.GetEnvironmentVariable("WDSMOCK_ADMIN_TOKEN"));
        using var reply = Http.Send(request);
        var text = new StreamReader(reply.Content.ReadAsStream()).ReadToEnd();
        if (!reply.IsSuccessStatusCode) throw new InvalidOperationException($"wdsmock: {text}");
        return JsonNode.Parse(text == "" ? "{}" : text)!;
    }

    /// <summary>Takes an object, an array, or JSON or YAML text.</summary>
    protected JsonNode Seed(object fixtures) => Control("tasks", fixtures as string ?? JsonSerializer.Serialize(fixtures));

    protected JsonNode Clock(double advanceSec = 0, bool? frozen = null) => Control("clock", JsonSerializer.Serialize<object>(
        frozen is null ? new { AdvanceSec = advanceSec } : new { AdvanceSec = advanceSec, Frozen = frozen }));

    protected List<JsonNode> Requests() => ListOf("requests?limit=100000", "Requests");

    protected List<JsonNode> Jobs() =>
        ListOf("jobs", "Jobs").ConvertAll(job => Control($"jobs/{Uri.EscapeDataString($"{job["Name"]}")}"));

    List<JsonNode> ListOf(string path, string key) => Control(path)[key]!.AsArray().OfType<JsonNode>().ToList();

    // xUnit shows a test's output when it fails.
    public virtual void Dispose()
    {
        GC.SuppressFinalize(this);
        foreach (var sent in Requests().TakeLast(100))
            output.WriteLine($"{sent["Time"]} {sent["Method"]} {sent["Path"]} -> {sent["Reply"]}");
        foreach (var warning in ListOf("report", "Warnings"))
            output.WriteLine($"warning: {warning["Rule"]}: {warning["Task"]}: {warning["Message"]}");
        var findings = ListOf("report", "Findings").FindAll(finding => !Allowed.Contains($"{finding["Rule"]}"));
        Control("reset", "");
        Assert.True(findings.Count == 0, string.Join("\n", findings.Select(f => $"{f["Rule"]}: {f["Task"]}: {f["Message"]}")));
    }
}
