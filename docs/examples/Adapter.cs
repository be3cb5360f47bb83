// An adapter for check-client that reads XML with .NET's XmlSerializer, as the vendor's client does.
//   mcs Adapter.cs && wdsmock check-client -- mono Adapter.exe
using System;
using System.Globalization;
using System.IO;
using System.Linq;
using System.Net;
using System.Xml.Serialization;

public enum DownloadTaskStates
{
    Handled = 0, AccessDeniedForRobots = 1, AllRequestGatesExhausted = 2,
    Created = 10, InProgress = 11, Deleted = 12,
}

// Arrays, not lists: XmlSerializer reads an absent List<T> as empty, and so loses null.
public class DownloadTaskStatus
{
    public string Url;
    public DownloadTaskStates State;
    public DownloadInfo Result;
    public DownloadInfo[] IntermedResults;
}

public class DownloadInfo
{
    public string Method, Url, ReasonPhrase;
    public bool IsSuccess, ViaProxy;
    public int HttpStatusCode, CrawlDelaySec;
    public HttpHeader[] RequestHeaders, ResponseHeaders;
    public Cookie[] RequestCookies, ResponseCookies;
    public DateTime RequestDateUtc;
    public double DownloadTimeSec, WaitTimeSec;
}

public class HttpHeader
{
    public string Name;
    public string[] Values;
}

public class Cookie
{
    public string Name, Value, Domain, Path;
    public bool HttpOnly, Secure;
    public DateTime? Expires;
}

public static class Adapter
{
    static DownloadTaskStatus TaskStatus(string server, string id)
    {
        var url = server.Replace("wds://", "http://") + "/api/mssql/v3/tasks/" + id + "/download-status";
        var request = WebRequest.CreateHttp(url);
        request.Accept = "application/xml";
        using (var reply = request.GetResponse())
            return (DownloadTaskStatus)new XmlSerializer(typeof(DownloadTaskStatus))
                .Deserialize(reply.GetResponseStream());
    }

    static string Json(object value)
    {
        var invariant = CultureInfo.InvariantCulture;
        if (value == null) return "null";
        if (value is string) return "\"" + string.Concat(((string)value).Select(c => $"\\u{(int)c:x4}")) + "\"";
        if (value is bool) return (bool)value ? "true" : "false";
        if (value is Enum) return Json(value.ToString());
        if (value is DateTime) return Json(((DateTime)value).ToString("o"));
        if (value is int) return ((int)value).ToString(invariant);
        if (value is double) return ((double)value).ToString("G17", invariant);
        if (value is Array) return "[" + string.Join(",", ((object[])value).Select(Json)) + "]";
        var fields = value.GetType().GetFields().Select(f => $"\"{f.Name}\":{Json(f.GetValue(value))}");
        return "{" + string.Join(",", fields) + "}";
    }

    public static int Main(string[] arguments)
    {
        try
        {
            Console.WriteLine(Json(TaskStatus(arguments[0], arguments[1])));
            return 0;
        }
        catch (Exception error) when (error is WebException || error is IOException || error is InvalidOperationException)
        {
            Console.Error.WriteLine(error.Message);
            return 1;
        }
    }
}
