// Crawls the built-in shop, with .NET's XmlSerializer for every request and reply, and prints each
// product's URL, name and price.
//   mono Shop.exe SERVER_URL v1|v2|v3 paging|sitemap single|multiple
using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using System.Net;
using System.Text;
using System.Xml.Serialization;

public class JobConfig
{
    public string JobName;
    public string[] StartUrls;
}

public class DownloadTask
{
    public string Id, Url;
}

public class CrawlParams
{
    public string Selector, AttributeName;
}

public class ScrapeParams
{
    public string Name, Selector;
}

public class ScrapeResult
{
    public string Name;
    public string[] Values;
}

// The calls of one API generation, on the routes of the vendor's client.
public class Service
{
    readonly string api, prefix;

    public Service(string server, string api)
    {
        this.api = api;
        prefix = server + (api == "v1" ? "/api/" : "/api/mssql/") + api;
    }

    static HttpWebResponse Send(Uri uri, object body)
    {
        var request = WebRequest.CreateHttp(uri);
        request.Accept = "application/xml";
        if (body != null)
        {
            request.Method = "POST";
            request.ContentType = "application/xml; charset=utf-8";
            using (var writer = new StreamWriter(request.GetRequestStream()))
                new XmlSerializer(body.GetType()).Serialize(writer, body);
        }
        return (HttpWebResponse)request.GetResponse();
    }

    // Only v3 follows a 202. The others fail on its body, where the vendor's client would hang.
    T Ask<T>(Uri uri, object body)
    {
        Uri next;
        using (var reply = Send(uri, body))
        {
            if (reply.StatusCode != HttpStatusCode.Accepted || api != "v3")
                return (T)new XmlSerializer(typeof(T)).Deserialize(reply.GetResponseStream());
            next = new Uri(uri, reply.Headers["Location"]);
        }
        return Ask<T>(next, null);
    }

    T Ask<T>(string path, object body = null) => Ask<T>(new Uri(prefix + path), body);

    static string Pair(string name, string value) => name + "=" + Uri.EscapeDataString(value);

    public DownloadTask Start(string job, string url)
    {
        var config = new JobConfig { JobName = job, StartUrls = new[] { url } };
        var path = api == "v1" ? "/jobs/start" : $"/jobs/{job}/start";
        if (api == "v3")
            return new DownloadTask { Id = Ask<string[]>(path, config).Single(), Url = url };
        return Ask<DownloadTask[]>(path, config).Single();
    }

    public DownloadTask[] Crawl(DownloadTask task, string selector, string attribute = null)
    {
        var path = $"/tasks/{task.Id}/crawl";
        if (api == "v3")
            return Ask<DownloadTask[]>(path, new CrawlParams { Selector = selector, AttributeName = attribute });
        var query = Pair("selector", selector);
        if (attribute != null)
            query += "&" + Pair("attributeName", attribute);
        return Ask<DownloadTask[]>(path + "?" + query);
    }

    public string[] Scrape(DownloadTask task, string selector)
    {
        if (api == "v3")
            return ScrapeMultiple(task, new ScrapeParams { Name = "Data", Selector = selector })["Data"];
        return Ask<string[]>($"/tasks/{task.Id}/scrape?" + Pair("selector", selector));
    }

    public Dictionary<string, string[]> ScrapeMultiple(DownloadTask task, params ScrapeParams[] fields)
    {
        ScrapeResult[] results;
        if (api == "v3")
        {
            results = Ask<ScrapeResult[]>($"/tasks/{task.Id}/scrape", fields);
        }
        else
        {
            var pairs = fields.SelectMany((field, i) => new[]
            {
                Pair($"scrapeParams[{i}].Name", field.Name),
                Pair($"scrapeParams[{i}].Selector", field.Selector),
            });
            results = Ask<ScrapeResult[]>($"/tasks/{task.Id}/scrape-multiple?" + string.Join("&", pairs));
        }
        return results.ToDictionary(result => result.Name, result => result.Values);
    }
}

public static class Shop
{
    const string Home = "https://shop.wdsmock.test/";
    static readonly ScrapeParams Name = new ScrapeParams { Name = "Name", Selector = "css: h1" };
    static readonly ScrapeParams Price = new ScrapeParams { Name = "Price", Selector = "css: .price" };

    // It follows links back as well as on, so it ends only because a URL keeps its id.
    static IEnumerable<DownloadTask> ByPaging(Service service)
    {
        var pages = service.Crawl(service.Start("paging", Home), "css: .categories a").ToList();
        for (var i = 0; i < pages.Count; i++)
            foreach (var linked in service.Crawl(pages[i], "css: .pages a"))
                if (pages.All(page => page.Id != linked.Id))
                    pages.Add(linked);
        return pages.SelectMany(page => service.Crawl(page, "css: .product a"));
    }

    static IEnumerable<DownloadTask> BySitemap(Service service)
    {
        var sitemap = service.Start("sitemap", Home + "sitemap.xml");
        return service.Crawl(sitemap, "xpath: //*[local-name()='loc']", "val");
    }

    static string[] ScrapeSingly(Service service, DownloadTask product)
    {
        var names = service.Scrape(product, Name.Selector);
        var prices = service.Scrape(product, Price.Selector);
        return new[] { product.Url, names.Single(), prices.Single() };
    }

    static string[] ScrapeTogether(Service service, DownloadTask product)
    {
        var values = service.ScrapeMultiple(product, Name, Price);
        return new[] { product.Url, values[Name.Name].Single(), values[Price.Name].Single() };
    }

    public static void Main(string[] arguments)
    {
        Console.OutputEncoding = new UTF8Encoding(false);
        var service = new Service(arguments[0], arguments[1]);
        var products = arguments[2] == "paging" ? ByPaging(service) : BySitemap(service);
        foreach (var product in products)
        {
            var row = arguments[3] == "single" ? ScrapeSingly(service, product) : ScrapeTogether(service, product);
            Console.WriteLine(string.Join("\t", row));
        }
    }
}
