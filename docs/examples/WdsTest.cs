// wdsmock for xUnit 2 and 3, on .NET 6 and later. Copy this file into your test project, and derive from WdsTest.
// It uses the server at WDS_URL, or else starts `wdsmock`, which reads its WDSMOCK_* variables.
// A failed test prints its requests, keeps its tenant, and saves its fixtures in wdsmock-failures/, beside the .csproj.
#nullable enable
using System;
using System.Collections.Concurrent;
using System.Collections.Generic;
using System.Diagnostics;
using System.IO;
using System.Linq;
using System.Net.Http;
using System.Reflection;
using System.Security.Cryptography;
using System.Text;
using System.Text.Json;
using System.Text.Json.Nodes;
using System.Text.RegularExpressions;
using System.Threading;
using Xunit;
using Xunit.Abstractions;

namespace Xunit.Abstractions { } // only xUnit 2 has it

/// <summary>Each test gets a tenant. Give Url or Server to the code under test.</summary>
public abstract class WdsTest : IDisposable
{
    static readonly HttpClient Http = new(new HttpClientHandler { UseProxy = false });
    static readonly string? GivenUrl = Environment.GetEnvironmentVariable("WDS_URL") is { Length: > 0 } url ? url : null;
    static readonly Lazy<string> Root = new(() => GivenUrl?.TrimEnd('/') ?? Start());
    static readonly string Failures = Path.Combine(ProjectAbove(new(AppContext.BaseDirectory)), "wdsmock-failures");
    // Only xUnit 3 has this, so it is found at run time.
    static readonly PropertyInfo? Context = Type.GetType("Xunit.TestContext, xunit.v3.core")?.GetProperty("Current");
    static readonly AsyncLocal<ConcurrentQueue<Exception>?> Thrown = new();
    static Process? shell;
    readonly ConcurrentQueue<Exception> thrown = new();
    readonly ITestOutputHelper output;
    readonly string testName, saved;

    static WdsTest() => AppDomain.CurrentDomain.FirstChanceException += (_, e) => Thrown.Value?.Enqueue(e.Exception);

    protected WdsTest(ITestOutputHelper output)
    {
        this.output = output;
        if (Context is null) Thrown.Value = thrown;
        (testName, var id) = Identify();
        var name = Regex.Replace(testName.Replace($"{GetType().FullName}.", $"{GetType().Name}."), @"\W+", "-");
        while (Encoding.UTF8.GetByteCount(name) > 150) name = name[..^1];
        name = name.Trim('-');
        Tenant = $"{name}-{Guid.NewGuid().ToString("N")[..8]}"; // two runs may share a server
        // The ID can change with the build, but only it tells apart rows whose arguments xUnit has cut short with dots.
        var key = $"{GetType()} {testName} {(testName.Contains('\u00b7') ? id : "")}";
        var hash = Convert.ToHexString(SHA256.HashData(Encoding.UTF8.GetBytes(key)), 0, 4).ToLowerInvariant();
        saved = Path.Combine(Failures, $"{name}-{hash}.json");
    }

    protected string Tenant { get; }
    protected string Url => $"{Root.Value}/t/{Uri.EscapeDataString(Tenant)}";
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

    static string ProjectAbove(DirectoryInfo? folder) => folder is null ? Environment.CurrentDirectory
        : folder.GetFiles("*.csproj", new EnumerationOptions()).Length > 0 ? folder.FullName : ProjectAbove(folder.Parent);

    (string Name, string Id) Identify()
    {
        dynamic? context = Context?.GetValue(null);
        if (context?.Test is { } current) return (current.TestDisplayName, current.UniqueID);
        // xUnit 2 has no public way to ask.
        dynamic? test = output.GetType().GetField("test", BindingFlags.Instance | BindingFlags.NonPublic)?.GetValue(output);
        if (test is null) return (GetType().Name, "");
        return (test.DisplayName, test.TestCase.UniqueID);
    }

    // xUnit 2 does not tell a test its outcome. But a stack trace ends where its exception was caught,
    // so one that names the runner has escaped from the test.
    IEnumerable<string> Errors()
    {
        dynamic? context = Context?.GetValue(null);
        if (context is not null) return (string[]?)context.TestState?.ExceptionMessages ?? Array.Empty<string>();
        return thrown.Distinct()
            .Where(e => Regex.IsMatch($"{e.StackTrace}", @"Xunit\.Sdk\.(ExceptionAggregator|\w*TestInvoker|AsyncTestSyncContext)"))
            .Select(e => (e is TargetInvocationException { InnerException: { } inner } ? inner : e).Message);
    }

    byte[] Send(string path, string? body = null, string? method = null)
    {
        using var request = new HttpRequestMessage(new(method ?? (body is null ? "GET" : "POST")), $"{Url}/_mock/{path}");
        request.Content = body is null ? null : new StringContent(body, null, "application/yaml"); // JSON is YAML too
        request.Headers.Authorization = new("Bearer", Environment.GetEnvironmentVariable("WDSMOCK_ADMIN_TOKEN"));
        using var reply = Http.Send(request);
        using var bytes = new MemoryStream();
        reply.Content.ReadAsStream().CopyTo(bytes);
        if (reply.IsSuccessStatusCode) return bytes.ToArray();
        throw new InvalidOperationException($"wdsmock: {Encoding.UTF8.GetString(bytes.ToArray())}");
    }

    protected JsonNode Control(string path, string? body = null, string? method = null) =>
        Send(path, body, method) is { Length: > 0 } json ? JsonNode.Parse(json)! : new JsonObject();

    /// <summary>Takes an object, an array, or JSON or YAML text.</summary>
    protected JsonNode Seed(object fixtures) => Control("tasks", fixtures as string ?? JsonSerializer.Serialize(fixtures));

    protected JsonNode Clock(double advanceSec = 0, bool? frozen = null) => Control("clock", JsonSerializer.Serialize<object>(
        frozen is null ? new { AdvanceSec = advanceSec } : new { AdvanceSec = advanceSec, Frozen = frozen }));

    protected List<JsonNode> Requests() => ListOf("requests?limit=100000", "Requests");

    protected List<JsonNode> Jobs() =>
        ListOf("jobs", "Jobs").ConvertAll(job => Control($"jobs/{Uri.EscapeDataString($"{job["Name"]}")}"));

    List<JsonNode> ListOf(string path, string key) => Control(path)[key]!.AsArray().OfType<JsonNode>().ToList();

    /// <summary>Marks the tenant as failed, saves its fixtures, and gives the text to print.</summary>
    string Keep(string message)
    {
        var kept = Control("failure", message[..Math.Min(message.Length, 10000)]);
        var path = Regex.IsMatch(saved, @"^[\w/\\:.-]+$") ? saved : $"'{saved.Replace("'", @"'\''")}'";
        var repeat = $"To serve this test's fixtures: wdsmock serve --fixtures {path}";
        try
        {
            Directory.CreateDirectory(Failures);
            lock (Root) File.WriteAllText(Path.Combine(Failures, ".gitignore"), "*\n"); // Windows allows one writer at a time
            File.WriteAllBytes(saved, Send("fixtures"));
        }
        catch (Exception error) when (error is IOException or UnauthorizedAccessException)
        {
            repeat = $"Its fixtures were not saved: {error.Message}";
        }
        var link = GivenUrl is not null && !(bool)kept["IsTemporary"]! ? $"Dashboard: {Url}/"
            : "For a dashboard link, start wdsmock yourself, and rerun this test with WDS_URL=http://localhost:2807";
        return $"{kept["Summary"]}{repeat}\n{link}";
    }

    /// <summary>xUnit 3 does not call this if the class has DisposeAsync, so call it from there.</summary>
    public virtual void Dispose()
    {
        GC.SuppressFinalize(this);
        var findings = ListOf("report", "Findings").FindAll(finding => !Allowed.Contains($"{finding["Rule"]}"))
            .ConvertAll(finding => $"{finding["Rule"]}: {finding["Task"]}: {finding["Message"]}");
        var causes = Errors().Concat(findings).ToList();
        if (causes.Count > 0)
        {
            output.WriteLine(Keep($"{testName}: {string.Join("\n", causes)}"));
        }
        else
        {
            Control("reset", "");
            if (File.Exists(saved)) File.Delete(saved);
        }
        Assert.True(findings.Count == 0, string.Join("\n", findings));
    }
}
